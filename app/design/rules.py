"""Decision rules: a condition on quantities, and what then happens to the arm or the trial."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from app.stats.expressions import Expression, Kind
from app.stats.part import Count, Label, Name, Part, Probability, listed

Action = Literal[
    "drop_arm", "pause_arm", "resume_arm", "make_control", "end_accrual", "resize", "graduate", "stop_trial", "declare"
]
Verdict = Literal["success", "futility", "inferiority", "equivalence", "harm", "selected"]
VERDICTS = ("", *get_args(Verdict), "control_wins")
"""The state holds an index into these. A success of the original control is recorded as the last."""

VARIABLES: dict[str, Kind] = {
    "n": "number",
    "arm_n": "number",
    "dose": "number",
    "outcomes": "number",
    "events": "number",
    "participants": "number",
    "max_participants": "number",
    "open_arms": "number",
    "look": "number",
    "stage": "number",
    "day": "number",
    "final": "condition",
    "accruing": "condition",
}
"""What rules and weights can use beside the quantities and the labels `arm`, `control` and `population`."""

_DOES: dict[Action, str] = {
    "drop_arm": "the arm is dropped",
    "pause_arm": "the arm is paused",
    "resume_arm": "the arm is resumed, if a rule other than a safety rule paused it",
    "make_control": "the leading such arm becomes the control, and the old control is dropped",
    "end_accrual": "accrual ends and follow-up goes on",
    "resize": "the trial takes at most {to} participants",
    "graduate": "the arm graduates in its leading such population, and {stage}",
    "stop_trial": "the trial stops",
    "declare": "the trial goes on",
}


class Rule(Part):
    name: Label
    when: Expression
    then: Action
    to: Count | None = Field(
        None, description="The trial's size for `resize`, the smallest that applies; the arm's for `graduate`."
    )
    more: Count | None = Field(None, description="For `graduate`: the participants of the arm's second stage.")
    share: Probability | None = Field(None, description="For `graduate`: the arm's fixed share in that stage.")
    verdict: Verdict | None = None
    arms: tuple[Label, ...] | None = Field(None, min_length=1, description="By default, all but the control.")
    populations: tuple[Name, ...] | None = Field(None, min_length=1, description="By default, all of them.")
    everywhere: bool = Field(False, description="Acts only if it holds in all of the arm's populations that it covers.")
    replaces: Label | None = Field(None, description="The rule that this one stands in for, for its `arms`.")
    at: Literal["every", "interim", "final"] = "every"
    safety: bool = Field(False, description="Uses outcomes as soon as they are reported, and pauses the arm at once.")
    binding: bool | None = Field(None, description="Whether type I error may count on it. Futility is not, by default.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.then == "declare" and self.verdict is None:
            raise ValueError("a rule that declares needs a verdict")
        if self.then == "graduate":
            if (self.to and self.more) or (self.share and not (self.to or self.more)):
                raise ValueError("a second stage has either `more` or `to`, and only then a `share`")
        elif self.more or self.share:
            raise ValueError("`more` and `share` go with `graduate`")
        elif (self.then == "resize") != bool(self.to):
            raise ValueError("`resize` and `to` go together")
        if self.replaces and not self.arms:
            raise ValueError("name the `arms` for which it replaces the other rule")
        if self.then in ("pause_arm", "resume_arm") and self.verdict:
            raise ValueError("a pause is not a verdict")
        if self.safety and (
            self.verdict == "success" or self.then in ("make_control", "resume_arm", "resize", "graduate")
        ):
            raise ValueError(
                "a safety rule cannot declare success, choose a control, resume an arm, resize or graduate"
            )
        if self.then == "make_control" and self.populations not in (None, ("all",)):
            raise ValueError("the control is chosen for the whole trial, so leave out `populations`")
        if self.verdict == "success" and self.binding is False:
            raise ValueError("a rule that declares success always counts towards type I error, so it is binding")
        return self

    @property
    def binds(self) -> bool:
        return self.verdict != "futility" if self.binding is None else self.binding

    @property
    def opens_stage(self) -> bool:
        return self.then == "graduate" and bool(self.to or self.more)

    def describe(self) -> str:
        looks = {"every": "At any look", "interim": "At an interim look", "final": "At the final analysis"}[self.at]
        arms = listed(self.arms, "or") if self.arms else "an arm other than the control"
        where = f" in {listed(self.populations, 'or')}" if self.populations else ""
        if self.everywhere:
            where = f" in each of {listed(self.populations)}" if self.populations else " in each of its populations"
        verdict = f", with the verdict {self.verdict}" if self.verdict else ""
        safety = " It is a safety rule: it uses outcomes as soon as they are reported." if self.safety else ""
        binding = "" if self.binds else " It is not binding: type I error is computed without it."
        does = _DOES[self.then].format(to=self.to, stage=self._second_stage())
        binding += f" It replaces {self.replaces} there." if self.replaces else ""
        return f"{looks}, if {self.when} for {arms}{where}, {does}{verdict}.{safety}{binding}"

    def _second_stage(self) -> str:
        if not self.opens_stage:
            return "stops recruiting"
        size = f"{self.more} more participants" if self.more else f"up to {self.to} participants in all"
        return f"takes {size} there" + (f" at a fixed share of {self.share:g}" if self.share else "")
