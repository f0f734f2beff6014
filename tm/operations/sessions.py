"""`tm sessions`: the recorded agent sessions."""

from dataclasses import dataclass
from typing import NamedTuple

from tm.model.event import PROMPT, TOOL, Session
from tm.model.run import Verdict
from tm.project.project import Project
from tm.sessions import usage
from tm.sessions.story import story
from tm.store import audit, events


class Listed(NamedTuple):
    number: int
    id: str
    agent: str
    started: float
    ended: bool
    prompts: int
    tool_calls: int
    first_prompt: str | None


@dataclass(frozen=True)
class Sessions:
    sessions: list[Listed]


class Line(NamedTuple):
    id: str
    time: float
    kind: str
    title: str
    tool: str | None
    state: str | None
    subagent: str | None
    before: str | None
    made: str | None
    verdict: Verdict | None
    overlapping: bool


@dataclass(frozen=True)
class Detailed:
    session: Listed
    events: list[Line]


def _listed(project: Project, session: Session) -> Listed:
    db, number = project.store.db, session.number
    counts = dict(db.rows("SELECT kind, count(*) FROM events WHERE session = ? GROUP BY kind", number))
    first = db.value(
        "SELECT text FROM events WHERE session = ? AND kind = ? ORDER BY number LIMIT 1", number, PROMPT
    )
    return Listed(
        number,
        session.id,
        session.agent,
        session.started,
        session.ended,
        counts.get(PROMPT, 0),
        counts.get(TOOL, 0),
        first,
    )


def list_sessions(project: Project) -> Sessions:
    return Sessions([_listed(project, session) for session in events.sessions(project.store)])


def show(project: Project, name: str | None) -> Detailed:
    session = events.find_session(project.store, name)
    usage.refresh(project.store)  # Only the transcript says which of Codex's commands failed.
    lines = [
        Line(
            id=step.id,
            time=step.time,
            kind=step.kind,
            title=step.title,
            tool=(step.event.tool or None) if step.event else None,
            state=(step.event.state or None) if step.event else None,
            subagent=(step.event.subagent or None) if step.event else None,
            before=step.before.id if step.before else None,
            made=step.made.id if step.made else None,
            verdict=step.verdict if step.made else None,
            overlapping=step.overlapping,
        )
        for step in story(project, session).steps
    ]
    return Detailed(_listed(project, session), lines)


def delete(project: Project, name: str) -> Listed:
    """Its prompts and tool calls go; its save points stay."""
    session = events.find_session(project.store, name)
    listed = _listed(project, session)
    events.delete_session(project.store, session.number)
    audit.record(project.store, "delete", f"session {session.number}")
    project.store.db.erase_deleted_rows()
    return listed
