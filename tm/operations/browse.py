"""Browsing the timeline step by step, as `tm tui` does: sessions, changes, calls and searches."""

from collections.abc import Callable
from contextlib import suppress

from tm.changes.steps import step_files, step_patches
from tm.model.errors import TmError
from tm.model.event import Event, Session
from tm.model.patch import FilePatch, both_names
from tm.model.save_point import SavePoint
from tm.project.project import Project
from tm.project.refs import Refs
from tm.sessions import costs
from tm.sessions.costs import Costs
from tm.sessions.story import Step, story
from tm.store import events, runs, sessions
from tm.store.reader import Reader


def starting_point(project: Project, name: str | None, ref: str | None) -> tuple[Session | None, str | None]:
    """Choose the session to show, and the step to start at.

    For a save point that is not of that session there is none: it is shown among all save points.
    """
    project.session = name
    session = sessions.named_or_latest(project.store, name)
    if not ref:
        return session, None
    point = Refs(project, "tui").point(ref)
    if ref.lower().startswith("ev"):
        return session, ref
    return (session if point in story(project, session).points else None), point.id


def latest_session(project: Project) -> Session | None:
    return sessions.named_or_latest(project.store, None)


def older_session(project: Project, shown: Session | None) -> Session | None:
    """Give the session before this one: the latest for None, and None after the oldest."""
    for session in sessions.newest_first(project.store):
        if not shown or (session.last_seen < shown.last_seen and session.number != shown.number):
            return session
    return None


def revision(project: Project) -> int:
    """Give a number that changes whenever another process records something. It is cheap to poll."""
    return project.store.db.change_counter()


def spending(project: Project, session: Session | None) -> Costs:
    return costs.of_session(project.store, session.number if session else 0)


def call_details(project: Project, event: Event) -> tuple[str, str]:
    """Give a tool call's input and its output."""
    return events.details(project.store, event)


def patches_between(project: Project, before: SavePoint, after: SavePoint) -> list[FilePatch]:
    return step_patches(project.store, before, after)


def patches_of_turn(project: Project, prompt: Event) -> list[FilePatch]:
    from tm.sessions.contributions import turn_patches  # The TUI opens without it.

    return turn_patches(project, prompt)


class ChangedPaths:
    """Lists the files that each step changed, and remembers them, so that a screen can be redrawn quickly."""

    def __init__(self, project: Project) -> None:
        self._reader = Reader(project.store)
        self._known: dict[tuple[str, str], list[str]] = {}

    def of(self, step: Step) -> list[str]:
        if not step.before or not step.made:
            return []
        trees = step.before.tree, step.made.tree
        if trees not in self._known:
            with suppress(TmError):
                self._known[trees] = [
                    both_names(file.former_path, file.path)
                    for file in step_files(self._reader, step.before, step.made)
                ]
        return self._known.get(trees, [])

    def close(self) -> None:
        self._reader.close()


def matcher(
    project: Project, session: Session | None, folded: str, files_changed: Callable[[Step], list[str]]
) -> Callable[[Step], bool]:
    """Make a test for whether a step mentions the case-folded text.

    It looks at the id, the title, the call, the files changed and the tests that then failed.
    """
    calls = events.mentioning(project.store, session.number, folded) if session else set()

    def evidence(step: Step) -> list[str]:
        if not step.made or not step.before:
            return []
        run = runs.standing(project.store, step.made.content, project.check_key) if step.standing else None
        return [*files_changed(step), *(run.failing_tests if run else ())]

    def matches(step: Step) -> bool:
        return (
            folded in (step.id, step.made and step.made.id)
            or folded in step.title.casefold()
            or bool(step.event and step.event.number in calls)
            or any(folded in text.casefold() for text in evidence(step))
        )

    return matches
