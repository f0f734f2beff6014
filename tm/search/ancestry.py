"""Which versions of a span come before which. A set of versions is an integer: bit N is position N."""

import re
from collections.abc import Sequence


class Ancestry:
    def __init__(self, parents: Sequence[Sequence[int]]) -> None:
        """`parents` gives each version's parents by their positions, which are lower than its own."""
        self.parents = parents
        self.up_to: list[int] = []
        """For each version, the set of itself and its ancestors."""
        self._beyond_first_parent: list[list[int]] = []
        for position, own in enumerate(parents):
            ancestors = 1 << position
            for parent in own:
                ancestors |= self.up_to[parent]
            self.up_to.append(ancestors)
            merged = members(ancestors & ~self.up_to[own[0]]) if len(own) > 1 else [position]
            self._beyond_first_parent.append(merged)

    def sums(self, values: Sequence[float]) -> list[float]:
        """Add up for each version its own value and those of its ancestors."""
        found: list[float] = []
        for own, more in zip(self.parents, self._beyond_first_parent, strict=True):
            found.append((found[own[0]] if own else 0) + sum(values[position] for position in more))
        return found


def members(bits: int) -> list[int]:
    return [each.start() for each in re.finditer("1", f"{bits:b}"[::-1])]
