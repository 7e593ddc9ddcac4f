"""What the live trial does when things go wrong, fixed before they do."""

from typing import Annotated, Literal

from pydantic import Field

from app.stats.part import Days, Part


class Conduct(Part):
    stock_out: Literal["pause_site", "remaining_arms"] | None = Field(
        None, description="When a site lacks an arm. By default a double-blind site pauses, and an open one goes on."
    )
    kit_days: Days = Field(0.0, description="A kit is given out only if it stays in date for this many days.")
    low_stock: int = Field(3, strict=True, ge=0, le=100, description="Alert when a site has fewer kits of an arm.")
    wrong_factors: Literal["as_randomized", "corrected"] = Field(
        "as_randomized", description="Which value the analyses use when a factor is found to be wrong."
    )
    randomized_in_error: Literal["analysed", "excluded"] = "analysed"
    withdrawn_data: Literal["excluded", "kept"] = Field(
        "excluded", description="What later analyses do with the outcomes held when the use of data is withdrawn."
    )
    planned_days: Annotated[Days, Field(ge=1)] | None = Field(
        None, description="Days from activation in which max_participants should be reached. Reports plot it."
    )

    def pauses_site(self, blinding: str) -> bool:
        return self.stock_out == "pause_site" if self.stock_out else blinding == "double"

    def describe(self, blinding: str) -> list[str]:
        stock_out = "randomizes nobody" if self.pauses_site(blinding) else "randomizes among the remaining arms"
        factors = "corrected value" if self.wrong_factors == "corrected" else "value given at randomization"
        kits = [f"A kit must stay in date for {self.kit_days:g} days after it is given out."] if self.kit_days else []
        return [
            f"A site that lacks an arm {stock_out}.",
            *kits,
            f"Where a factor was wrong, analyses use the {factors}.",
            f"The outcomes of a participant randomized in error are {self.randomized_in_error}.",
            f"The outcomes held when a participant withdraws the use of their data are {self.withdrawn_data}.",
        ]
