"""Delta debugging: shrink a set that passes until no single member can be left out."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate
from typing import Protocol, TypeVar

U = TypeVar("U")


class Passes(Protocol[U]):
    def __call__(self, chosen: list[U], upcoming: Iterable[list[U]] = (), /) -> bool:
        """`upcoming` is what may be asked next."""


def _equally(unit: object) -> float:
    return 1


def minimise(units: Sequence[U], passes: Passes[U], weight: Callable[[U], float] = _equally) -> list[U]:
    """Shrink units that pass together, where having none fails. Earlier units are preferred.

    Each needed unit costs about log2(len(units)) questions, and a heavy one fewer. A set is given up only for
    one that was seen to pass, so the result passes even where leaving out more makes things worse.
    """
    needed: list[U] = []
    rest = list(units)
    while rest and not (needed and passes(needed)):
        fails, works, sums = 0, len(rest), [0.0, *accumulate(map(weight, rest))]
        while works - fails > 1:
            middle = _halfway(sums, fails, works)
            ends = [_halfway(sums, a, b) for a, b in ((fails, middle), (middle, works)) if b - a > 1]
            if passes(rest[:middle] + needed, [rest[:end] + needed for end in ends]):
                works = middle
            else:
                fails = middle
        rest, needed = rest[: works - 1], [rest[works - 1], *needed]
    while len(needed) > 1:
        fewer = [needed[:position] + needed[position + 1 :] for position in range(len(needed))]
        smaller = next((each for step, each in enumerate(fewer) if passes(each, fewer[step + 1 :])), None)
        if not smaller:
            break
        needed = smaller
    return needed


def _halfway(sums: list[float], low: int, high: int) -> int:
    half = (sums[low] + sums[high]) / 2
    return min(range(low + 1, high), key=lambda position: abs(sums[position] - half))


def narrow(
    units: Sequence[U],
    groupings: Iterable[Callable[[U], Hashable]],
    passes: Passes[U],
    weight: Callable[[U], float] = _equally,
) -> list[U]:
    """Minimise among whole groups, such as files, then among finer ones, and then among the units left."""

    def flat(chosen: list[list[U]]) -> list[U]:
        return [unit for members in chosen for unit in members]

    def groups_pass(chosen: list[list[U]], upcoming: Iterable[list[list[U]]] = (), /) -> bool:
        return passes(flat(chosen), map(flat, upcoming))

    def total(members: list[U]) -> float:
        return sum(map(weight, members))

    for group in groupings:
        groups: dict[Hashable, list[U]] = {}
        for unit in units:
            groups.setdefault(group(unit), []).append(unit)
        units = flat(minimise(sorted(groups.values(), key=total, reverse=True), groups_pass, total))
    return minimise(units, passes, weight)
