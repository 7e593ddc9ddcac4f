"""What a shard keeps of its trials: sums and counts that merge, in a form that JSON holds."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from app.stats.arrays import Floats, Ints

Row = dict[str, Any]
Summary = dict[str, Any]
"""`trials`; `sums`, the count, sum and sum of squares of each measure; and `counts`, the frequency of each value."""

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class Tally:
    def __init__(self, trials: int) -> None:
        self.summary: Summary = {"trials": trials, "sums": {}, "counts": {}}

    def mean(self, measure: str, values: ArrayLike, **where: object) -> None:
        """One value a trial. NaN is left out."""
        kept = np.asarray(values, float)
        if (kept := kept[~np.isnan(kept)]).size:
            self.summary["sums"][_key(measure, where)] = [kept.size, float(kept.sum()), float((kept * kept).sum())]

    def share(self, measure: str, hits: int, **where: object) -> None:
        """A count of trials, where shards that have none may say nothing."""
        self.summary["sums"][_key(measure, where)] = [None, hits, hits]

    def quantiles(self, measure: str, values: Floats | Ints) -> None:
        found, counts = np.unique(np.round(values).astype(np.int64), return_counts=True)
        self.summary["counts"][_key(measure, {})] = dict(zip(map(str, found.tolist()), counts.tolist(), strict=True))


def merge(summaries: Iterable[Summary]) -> Summary:
    """The order decides the last digits, so callers keep to the order of the trials."""
    total: Summary = {"trials": 0, "sums": {}, "counts": {}}
    for summary in summaries:
        total["trials"] += summary["trials"]
        for key, (count, first, second) in summary["sums"].items():
            before = total["sums"].get(key, (0, 0, 0))
            total["sums"][key] = [count and count + before[0], first + before[1], second + before[2]]
        for key, counts in summary["counts"].items():
            merged = total["counts"].setdefault(key, {})
            for value, count in counts.items():
                merged[value] = merged.get(value, 0) + count
    return total


def rows(summary: Summary) -> Iterator[Row]:
    """Each measure with its Monte Carlo standard error."""
    for key, (count, first, second) in summary["sums"].items():
        count, row = count or summary["trials"], json.loads(key)
        value = first / count
        error = math.sqrt(max(second / count - value**2, 0) / max(count - 1, 1))
        if "rmse" in row["measure"] and value:
            value, error = math.sqrt(value), error / (2 * math.sqrt(value))
        yield row | {"value": value, "error": error}
    for key, counts in summary["counts"].items():
        values, frequencies = np.array(sorted((int(value), count) for value, count in counts.items())).T
        cumulative = frequencies.cumsum() / summary["trials"]
        for probability in QUANTILES:
            # The error is half the distance between the quantiles one binomial standard error to either side.
            step = math.sqrt(probability * (1 - probability) / summary["trials"])
            at = np.searchsorted(cumulative, np.minimum([probability - step, probability, probability + step], 1))
            low, value, high = values[at].tolist()
            yield json.loads(key) | {"probability": probability, "value": value, "error": (high - low) / 2}


def _key(measure: str, where: dict[str, object]) -> str:
    return json.dumps({"measure": measure, "arm": None, "population": "all"} | where)
