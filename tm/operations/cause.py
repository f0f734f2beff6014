"""Why a version came to be."""

from dataclasses import dataclass

from tm.operations.project import Project
from tm.operations.refs import Version


@dataclass(frozen=True)
class Cause:
    summary: str
    note: str | None = None


def cause_of(project: Project, version: Version) -> Cause:
    return Cause(version.description or "a change with no note", version.description or None)
