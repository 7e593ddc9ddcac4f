"""An arm, with its appendix to the master protocol: who can get it, when it enters, its limits and its control."""

from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from app.stats.expressions import Expression
from app.stats.layout import ALL
from app.stats.part import Count, Days, Label, Name, Number, Part, listed

Limit = Annotated[
    Annotated[Count, Tag("number")] | Annotated[dict[Name, Count], Tag("mapping")],
    Discriminator(lambda raw: "mapping" if isinstance(raw, dict) else "number"),
]


class Entry(Part):
    """The arm enters at the first look at which everything that is stated holds."""

    day: Days | None = Field(None, description="From activation. That day brings a look of its own.")
    participants: Count | None = Field(None, description="Randomized so far. Waived when no other arm recruits.")
    after: Label | None = Field(None, description="An earlier arm that has left the trial or become its control.")
    beside: Annotated[int, Field(strict=True, ge=0)] | None = Field(
        None, description="At most this many other experimental arms recruit."
    )

    @model_validator(mode="after")
    def _stated(self) -> Self:
        if all(value is None for _, value in self):
            raise ValueError("give at least one of day, participants, after and beside")
        return self

    def describe(self) -> str:
        conditions = [
            "" if self.day is None else f"day {self.day:g} has come",
            f"{self.participants} have been randomized" if self.participants else "",
            f"{self.after} has left or become the control" if self.after else "",
            "" if self.beside is None else f"at most {self.beside} other experimental arms recruit",
        ]
        return f"entering once {listed(filter(None, conditions))}"


class Arm(Part):
    id: Label
    control: bool = False
    ratio: Annotated[Number, Field(ge=1e-3, le=1000)] = Field(1.0, description="Applies until weights adapt.")
    eligible: Expression | None = Field(None, description="A condition on the factors.")
    max_participants: Limit | None = Field(None, description="For the whole arm, or by population.")
    dose: Annotated[Number, Field(ge=0, le=1e12)] | None = Field(None, description="In any one unit; 0 is placebo.")
    domain: Name | None = Field(None, description="A participant gets one arm in each domain.")
    against: Label | None = Field(
        None, description="Its own control, or backbone, of several. Whoever cannot get that cannot get this arm."
    )
    enters: Entry | None = None
    offered_to: Count | None = Field(None, description="It recruits among this many participants, from its entry on.")

    @property
    def in_domain(self) -> str:
        return self.domain or "main"

    @property
    def limits(self) -> dict[str, int]:
        """By population."""
        most = self.max_participants
        return {ALL: most} if isinstance(most, int) else most or {}

    def describe(self) -> str:
        facts = [
            "a control" if self.control else "",
            f"in the domain {self.domain}" if self.domain else "",
            f"compared with {self.against}" if self.against else "",
            f"ratio {self.ratio:g}",
            "" if self.dose is None else f"dose {self.dose:g}",
            f"only for participants with {self.eligible}" if self.eligible else "",
            *(f"at most {most} participants{f' in {name}' * (name != ALL)}" for name, most in self.limits.items()),
            self.enters.describe() if self.enters else "",
            f"on offer to {self.offered_to} participants" if self.offered_to else "",
        ]
        return f"{self.id}: {', '.join(filter(None, facts))}."


class Lines(Part):
    """Re-randomization at a later line of therapy, which is a randomization of its own with survival counted anew."""

    factor: Name = Field(description="The factor whose levels are the lines, in order.")
    previous: Name = Field(description="The factor that names the backbone which the participant has had, if any.")

    def describe(self) -> str:
        return (
            f"A participant can be randomized again at each later level of {self.factor}, "
            f"but never to the backbone that {self.previous} names."
        )
