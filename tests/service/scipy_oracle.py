"""The gain and its 95% interval by SciPy's t-tests on the logarithms of costs."""

import math

import numpy
from scipy import stats


def _interval(difference: float, statistic: float, freedom: int) -> dict[str, float]:
    margin = stats.t.ppf(0.975, freedom) * difference / statistic
    return {"gain": math.expm1(difference), "low": math.expm1(difference - margin), "high": math.expm1(difference + margin)}


def welch_interval(base: list[float], build: list[float]) -> dict[str, float]:
    """With the degrees of freedom rounded down. SciPy 1.10 does not return them."""
    a, b = numpy.log(base), numpy.log(build)
    parts = [(stats.sem(side) ** 2, len(side) - 1) for side in (a, b)]
    freedom = sum(variance for variance, _ in parts) ** 2 / sum(variance**2 / count for variance, count in parts)
    return _interval(a.mean() - b.mean(), stats.ttest_ind(a, b, equal_var=False).statistic, int(freedom))


def paired_interval(base: list[float], build: list[float]) -> dict[str, float]:
    a, b = numpy.log(base), numpy.log(build)
    return _interval(a.mean() - b.mean(), stats.ttest_rel(a, b).statistic, len(a) - 1)
