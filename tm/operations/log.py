"""`tm log`: every approval, run and restore."""

from dataclasses import dataclass

from tm.project.project import Project
from tm.store import audit
from tm.store.audit import AuditEntry


@dataclass(frozen=True)
class AuditLog:
    entries: list[AuditEntry]


def log(project: Project, limit: int | None) -> AuditLog:
    return AuditLog(audit.newest_first(project.store, limit))
