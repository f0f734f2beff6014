"""Delta debugging: shrink a set that passes until no single member can be left out."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Protocol, TypeVar

U = TypeVar("U")


class Passes(Protocol[U]):
    def __call__(self, chosen: list[U], upcoming: Iterable[list[U]] = (), /) -> bool:
        """`upcoming` is what may be asked next."""


def minimise(units: Sequence[U], passes: Passes[U]) -> list[U]:
    """Shrink units that pass together, where having none fails. Earlier units are preferred.

    Each needed unit costs about log2(len(units)) questions. A set is given up only for one that was
    seen to pass, so the result passes even where leaving out more makes things worse.
    """
    needed: list[U] = []
    rest = list(units)
    while rest and not (needed and passes(needed)):
        fails, works = 0, len(rest)
        while works - fails > 1:
            middle = (fails + works) // 2
            ends = [
                end for end in ((fails + middle) // 2, (middle + works) // 2) if end not in (fails, middle)
            ]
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


def narrow(units: Sequence[U], group: Callable[[U], Hashable], passes: Passes[U]) -> list[U]:
    """Minimise first among whole groups, such as files, and then within the groups that matter."""
    groups: dict[Hashable, list[U]] = {}
    for unit in units:
        groups.setdefault(group(unit), []).append(unit)

    def flat(chosen: list[list[U]]) -> list[U]:
        return [unit for members in chosen for unit in members]

    def groups_pass(chosen: list[list[U]], upcoming: Iterable[list[list[U]]] = (), /) -> bool:
        return passes(flat(chosen), map(flat, upcoming))

    return minimise(flat(minimise(list(groups.values()), groups_pass)), passes)
