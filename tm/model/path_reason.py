"""A line of a report: a path, and what became of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tm.model.plan import Skip
from tm.model.reasons import Reason, Why
from tm.model.results import NOT_IN_JSON


@dataclass(frozen=True)
class PathReason:
    path: str
    reason: str
    code: Why | None = field(default=None, metadata=NOT_IN_JSON)


def reasons(paths: Mapping[str, Reason | Skip | str]) -> list[PathReason]:
    """Turn paths, each with its reason, into the sorted lines of a report."""
    return [
        PathReason(path, str(why), why.code if isinstance(why, Reason) else None)
        for path, why in sorted(paths.items())
    ]
