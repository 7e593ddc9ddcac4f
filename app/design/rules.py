"""Decision rules: a condition on quantities, and what then happens to the arm or the trial."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from app.stats.expressions import Expression, Kind
from app.stats.part import Count, Label, Name, Part, listed

Action = Literal[
    "drop_arm", "pause_arm", "resume_arm", "make_control", "end_accrual", "resize", "stop_trial", "declare"
]
Verdict = Literal["success", "futility", "inferiority", "equivalence", "harm", "selected"]
VERDICTS = ("", *get_args(Verdict), "control_wins")
"""The state holds an index into these. A success of the original control is recorded as the last."""

VARIABLES: dict[str, Kind] = {
    "n": "number",
    "dose": "number",
    "outcomes": "number",
    "events": "number",
    "participants": "number",
    "max_participants": "number",
    "open_arms": "number",
    "look": "number",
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
    "stop_trial": "the trial stops",
    "declare": "the trial goes on",
}


class Rule(Part):
    name: Label
    when: Expression
    then: Action
    to: Count | None = Field(None, description="For `resize`. Of several that apply, the smallest holds.")
    verdict: Verdict | None = None
    arms: tuple[Label, ...] | None = Field(None, min_length=1, description="By default, all but the control.")
    populations: tuple[Name, ...] | None = Field(None, min_length=1, description="By default, all of them.")
    at: Literal["every", "interim", "final"] = "every"
    safety: bool = Field(False, description="Uses outcomes as soon as they are reported, and pauses the arm at once.")
    binding: bool | None = Field(None, description="Whether type I error may count on it. Futility is not, by default.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.then == "declare" and self.verdict is None:
            raise ValueError("a rule that declares needs a verdict")
        if (self.then == "resize") != bool(self.to):
            raise ValueError("`resize` and `to` go together")
        if self.then in ("pause_arm", "resume_arm") and self.verdict:
            raise ValueError("a pause is not a verdict")
        if self.safety and (self.verdict == "success" or self.then in ("make_control", "resume_arm", "resize")):
            raise ValueError("a safety rule cannot declare success, choose a control, resume an arm or resize")
        if self.then == "make_control" and self.populations not in (None, ("all",)):
            raise ValueError("the control is chosen for the whole trial, so leave out `populations`")
        if self.verdict == "success" and self.binding is False:
            raise ValueError("a rule that declares success always counts towards type I error, so it is binding")
        return self

    @property
    def binds(self) -> bool:
        return self.verdict != "futility" if self.binding is None else self.binding

    def describe(self) -> str:
        looks = {"every": "At any look", "interim": "At an interim look", "final": "At the final analysis"}[self.at]
        arms = listed(self.arms, "or") if self.arms else "an arm other than the control"
        where = f" in {listed(self.populations, 'or')}" if self.populations else ""
        verdict = f", with the verdict {self.verdict}" if self.verdict else ""
        safety = " It is a safety rule: it uses outcomes as soon as they are reported." if self.safety else ""
        binding = "" if self.binds else " It is not binding: type I error is computed without it."
        does = _DOES[self.then].format(to=self.to)
        return f"{looks}, if {self.when} for {arms}{where}, {does}{verdict}.{safety}{binding}"
