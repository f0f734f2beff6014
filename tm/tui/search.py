"""What `/` finds."""

from collections.abc import Callable

from tm.model.event import Session
from tm.project.project import Project
from tm.sessions.story import Step
from tm.store import events, runs


def matcher(
    project: Project, session: Session | None, folded: str, files_changed: Callable[[Step], list[str]]
) -> Callable[[Step], bool]:
    """A step matches by its id, its words, its call, the files it changed or the tests that then failed."""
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
