"""Prior, likelihood and posterior of each arm's parameter."""

from collections.abc import Iterator

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import xlog1py, xlogy

from app.design import Design
from app.engine.charts import spaced
from app.engine.results import Row
from app.reports import wording
from app.reports.plots import axes, svg
from app.reports.plots.forest import measure_of
from app.reports.plots.sheets import MOST_PANELS, Sheet, pages
from app.reports.plots.svg import Figure, Pen
from app.reports.wording import Names
from app.stats.arrays import Floats

Curve = tuple[Floats, Floats]
PENS = {
    "Prior": Pen(svg.MUTED, dash="2 3", width=1.6),
    "Likelihood": Pen(svg.pen(1).colour, dash="7 3", width=1.6),
    "Posterior": Pen(fill=0.16),
}
POINTS = 61
SMOOTHER = np.array([-2, 3, 6, 7, 6, 3, -2]) / 21  # Savitzky and Golay's, of degree 2: it keeps mean and variance.


def densities(design: Design, results: Row, names: Names) -> Iterator[Figure]:
    charts = results["charts"]
    observed = {(row["endpoint"], row["arm"], row["population"]): row for row in charts["observed"]}
    for name, model in design.models.items():
        endpoint = design.endpoints[model.endpoint]
        estimand, rows = model.estimand(endpoint), [row for row in charts["densities"] if row["model"] == name]
        rows.sort(key=lambda row: (design.layout.populations.index(row["population"]), names.arms.index(row["arm"])))
        direct = estimand.parameter == endpoint.parameter and model.has_truth
        for some, part in pages(rows, MOST_PANELS):
            windows: dict[str, list[float]] = {}
            for row in some:
                windows.setdefault(row["population"], []).extend(
                    (row["prior"] or row["posterior"])[end] for end in ("low", "high")
                )
            label, rate = measure_of({}, estimand), wording.is_rate(estimand)
            xs = [
                axes.between(min(windows[row["population"]]), max(windows[row["population"]]), label, percent=rate)
                for row in some
            ]
            curves = [
                {
                    "Posterior": density(row["posterior"]),
                    "Likelihood": likelihood(observed[model.endpoint, row["arm"], row["population"]], x.low, x.high)
                    if direct
                    else None,
                    "Prior": row["prior"] and _averages(row["prior"]),
                }
                for row, x in zip(some, xs, strict=True)
            ]
            title = f"Prior, likelihood and posterior: {names.say(model.endpoint)}, model {names.say(name)}{part}"
            yield _figure(title, [names.place(row["arm"], row["population"]) for row in some], curves, xs)


def density(bins: Row) -> Curve:
    """The slope of a smooth curve through the stored distribution function."""
    edges, steps = np.linspace(0, 1, len(bins["masses"]) + 1), np.linspace(0, 1, POINTS)
    x = bins["low"] + spaced(steps, bins["skew"]) * (bins["high"] - bins["low"])
    slope = CubicSpline(edges, np.cumsum([0, *_masses(bins)]))(steps, 1)
    return x, slope.clip(0) / np.gradient(x, steps, edge_order=2)


def _masses(bins: Row) -> Floats:
    """More than two peaks are the noise of sampling, which a reader would take for modes, so they are smoothed."""
    masses = np.array(bins["masses"], float)
    if np.sum((masses[1:-1] > masses[:-2]) & (masses[1:-1] > masses[2:])) <= 2:
        return masses
    smooth: Floats = np.convolve(np.pad(masses, 3, "symmetric"), SMOOTHER, "valid").clip(0)
    return smooth * float(masses.sum() / smooth.sum())


def _averages(bins: Row) -> Curve:
    """Each bin's mean density. A prior may have a spike or be roughly sampled, and a spline would ripple."""
    edges = np.linspace(bins["low"], bins["high"], len(bins["masses"]) + 1)
    return (edges[1:] + edges[:-1]) / 2, _masses(bins) / np.diff(edges)


def likelihood(seen: Row, low: float, high: float) -> Curve | None:
    """Of the arm's own outcomes, with an area of 1 over the parameter's whole range."""
    if not seen["n"] or seen.get("exposure") == 0 or ("events" not in seen and not seen["sd"]):
        return None
    with np.errstate(all="ignore"):
        if "exposure" in seen:
            events, exposure = seen["events"], seen["exposure"]
            x = _around((events + 1) / exposure, np.sqrt(events + 1) / exposure, 0, np.inf)
            logs = xlogy(events, x) - exposure * x
        elif "events" in seen:
            events, n = seen["events"], seen["n"]
            mean = (events + 1) / (n + 2)
            x = _around(mean, np.sqrt(mean * (1 - mean) / (n + 3)), 0, 1)
            logs = xlogy(events, x) + xlog1py(n - events, -x)
        else:
            error = seen["sd"] / np.sqrt(seen["n"])
            x = _around(seen["mean"], error, -np.inf, np.inf)
            logs = -(((x - seen["mean"]) / error) ** 2) / 2
        heights = np.exp(logs - logs.max())
        heights /= np.trapezoid(heights, x)
    inside = (low <= x) & (x <= high) & np.isfinite(heights)
    return (x[inside], heights[inside]) if inside.any() else None


def _around(mean: float, sd: float, least: float, most: float) -> Floats:
    return np.linspace(max(mean - 6 * sd, least), min(mean + 6 * sd, most), 2 * POINTS)


def _top(curves: dict[str, Curve | None], x: axes.Axis) -> float:
    """A spike at the end of the range is cut off, or nothing else would be seen."""
    heights = []
    for at, values in (curve for label, curve in curves.items() if curve and label != "Prior"):
        inner = np.abs((at - x.low) / (x.high - x.low) - 0.5) < 0.48
        heights.append(min(values.max(), 2 * values[inner].max()) if values[inner].any() else values.max())
    return 1.08 * float(max(heights)) or 1


def _figure(title: str, places: list[str], curves: list[dict[str, Curve | None]], xs: list[axes.Axis]) -> Figure:
    sheet = Sheet({label: pen for label, pen in PENS.items() if any(each[label] for each in curves)})
    frames = [(place, x, axes.Axis(0, _top(each, x), ())) for place, each, x in zip(places, curves, xs, strict=True)]
    facts = []
    for panel, place, each in zip(sheet.panels(frames), places, curves, strict=True):
        for label, curve in each.items():
            if curve:
                points = list(zip(curve[0].tolist(), curve[1].tolist(), strict=True))
                if label == "Posterior":
                    points = [(points[0][0], 0), *points, (points[-1][0], 0)]
                    facts.append(f"the posterior of {place} peaks at {wording.number(curve[0][curve[1].argmax()], 2)}")
                panel.line(points, PENS[label])
    caption = (
        "Densities, each panel on its own vertical scale. The likelihood is of the arm's own outcomes, with no"
        " adjustment and no borrowing. A prior that is improper, or scaled by the data, is not drawn."
    )
    return sheet.figure("densities", title, caption, facts)
