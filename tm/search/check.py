"""What a search needs from the world: a way to check one version."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from tm.model.run import Effort
from tm.model.run_view import RunView

T_contra = TypeVar("T_contra", contravariant=True)


class Check(Protocol[T_contra]):
    def __call__(
        self, version: T_contra, effort: Effort, upcoming: Iterable[tuple[T_contra, Effort]] = (), /
    ) -> RunView:
        """`upcoming` is what the search may ask next. Starting on it early never changes an answer.

        If a run from scratch overturns a quick answer, this raises, and the search is begun again.
        """
