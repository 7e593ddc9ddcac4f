from scipy.stats import binomtest

from benchmarks.drift import claims


def test_drift_inflates_a_late_arms_false_positives_only_when_earlier_controls_are_pooled():
    found = claims(0.8, 500)
    inflated = {name: binomtest(each.sum(), 500, 0.025, "greater").pvalue < 0.01 for name, each in found.items()}
    assert inflated == {"pooled": True, "concurrent": False, "time_machine": False}
