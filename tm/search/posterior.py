"""Where a break probably is, given some runs of a check that may be flaky.

A hypothesis is a culprit with two rates: how often the check fails before it, and how often from it on.
Another is that there is no culprit, and the check fails equally often everywhere.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from math import log2
from typing import NamedTuple

from tm.search.ancestry import Ancestry, members

_RATES = {
    (0.0, 1.0): 0.55,
    **dict.fromkeys([(0.1, 1.0), (0.3, 1.0), (0.5, 1.0)], 0.04),
    **dict.fromkeys([(0.0, 0.1), (0.0, 0.3), (0.0, 0.45), (0.0, 0.7)], 0.05),
    **dict.fromkeys([(0.03, 0.4), (0.1, 0.7), (0.3, 0.9)], 0.002),
}
"""How likely each pair of rates is, before any run."""
_RATES_WITH_NO_CULPRIT = dict.fromkeys([0.05, 0.15, 0.3, 0.5, 0.75, 0.95], 0.017)


class Tally(NamedTuple):
    failed: int = 0
    passed: int = 0

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.failed + other.failed, self.passed + other.passed)

    def chance(self, rate: float) -> float:
        return rate**self.failed * (1 - rate) ** self.passed


class _Fit(NamedTuple):
    """How well a culprit explains the runs, and the rates of failure that it then has."""

    likelihood: float
    before: float
    after: float


class Posterior:
    def __init__(self, ancestry: Ancestry, prior: Sequence[float], tallies: Mapping[int, Tally]) -> None:
        """`prior` weighs each version as the culprit, in any unit."""
        self._ancestry = ancestry
        total, after = Tally(), [Tally()] * len(prior)
        for position, tally in tallies.items():
            total, add = total.plus(tally), cache(tally.plus)
            for culprit in members(ancestry.up_to[position]):
                after[culprit] = add(after[culprit])
        fits = {each: _fit(total, each) for each in set(after)}
        self._fits = [fits[each] for each in after]
        scale = sum(prior)
        weights = [weight / scale * fit.likelihood for weight, fit in zip(prior, self._fits, strict=True)]
        by_rate = {rate: chance * total.chance(rate) for rate, chance in _RATES_WITH_NO_CULPRIT.items()}
        none = sum(by_rate.values())
        self._rate_with_no_culprit = sum(rate * weight for rate, weight in by_rate.items()) / none
        whole = sum(weights) + none
        self.culprit = [weight / whole for weight in weights]
        """For each version, the probability that it is the culprit."""
        self.no_culprit = none / whole

    def information(self) -> list[float]:
        """Give for each version the bits that one more run of it is expected to tell about the culprit."""
        pairs, entropy = list(zip(self.culprit, self._fits, strict=True)), cache(_entropy)
        fails = self.no_culprit * self._rate_with_no_culprit + sum(p * fit.before for p, fit in pairs)
        noise = self.no_culprit * entropy(self._rate_with_no_culprit)
        noise += sum(p * entropy(fit.before) for p, fit in pairs)
        more_fails = self._ancestry.sums([p * (fit.after - fit.before) for p, fit in pairs])
        more_noise = self._ancestry.sums([p * (entropy(fit.after) - entropy(fit.before)) for p, fit in pairs])
        return [_entropy(fails + f) - noise - n for f, n in zip(more_fails, more_noise, strict=True)]


def _fit(total: Tally, after: Tally) -> _Fit:
    before = Tally(total.failed - after.failed, total.passed - after.passed)
    weights = {(a, b): chance * before.chance(a) * after.chance(b) for (a, b), chance in _RATES.items()}
    if not (likelihood := sum(weights.values())):
        return _Fit(0, 0, 1)
    means = (sum(rates[side] * weight for rates, weight in weights.items()) / likelihood for side in (0, 1))
    return _Fit(likelihood, next(means), next(means))


def _entropy(chance: float) -> float:
    return -sum(each * log2(each) for each in (chance, 1 - chance) if each > 0)
