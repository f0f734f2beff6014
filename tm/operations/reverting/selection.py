"""Find the steps that a revert's REFs name, and the later steps that changed the same files."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from tm import git
from tm.capture.commits import UNSHALLOW
from tm.changes.three_way import changed_paths
from tm.model.errors import UsageError
from tm.model.event import PROMPT, TOOL, Event
from tm.model.save_point import Commit, within
from tm.model.text import count
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.restore.checked_out import as_checked_out
from tm.sessions.contributions import Contribution, contributions_at, contributions_of
from tm.store import events, save_points
from tm.store.reader import Reader

_UNCOMMITTED = "uncommitted"


class Selected(NamedTuple):
    """A turn, a call, a save point's step or a commit."""

    id: str
    kind: str
    title: str
    session: int | None
    contributions: list[Contribution]


class Selector:
    def __init__(self, project: Project, refs: Refs, today: Version) -> None:
        self._project = project
        self._store = project.store
        self._refs = refs
        self._today = today
        self._checked_out: dict[str, Version] = {}
        self.notes: list[str] = []

    def named(self, ref: str) -> Selected:
        if ref.startswith("git:"):
            commit = self._refs.commits.resolve(ref.removeprefix("git:"))
            if not commit.parents and self._refs.commits.is_shallow:
                raise UsageError(f"This is a shallow clone, and it has no commit before {ref}.", UNSHALLOW)
            if not commit.parents:
                raise UsageError(
                    f"{ref} is the first commit here, so there is nothing before it to go back to."
                )
            return _alone(self._of_commit(commit))
        if event := self._refs.event(ref):
            if event.kind not in (PROMPT, TOOL):
                raise UsageError(
                    f"{event.id} is neither a prompt nor a tool call.", "tm timeline lists the prompts."
                )
            return self._of_event(event)
        point = self._refs.point(ref)
        if point.proposed:
            raise UsageError(f"{point.id} was never applied, so there is nothing to undo.")
        if not (previous := save_points.before(self._store, point)):
            raise UsageError(
                f"{point.id} is the first save point, so there is nothing before it to go back to."
            )
        if not point.pulled and (removed := save_points.removed_between(self._store, previous, point)):
            self.notes.append(
                f"gc has removed the {count(removed, 'save point')} before {point.id}, so this undoes "
                f"all that changed since {previous.id}."
            )
        parts = contributions_at(self._project, [point])
        return _alone(parts[0])._replace(contributions=parts)

    def with_its_turn(self, step: Contribution, undone: Iterable[Contribution]) -> Selected:
        """Widen a step to its turn, since half a turn seldom works. One that is being cut into stays cut."""
        call = step.call
        prompt = events.get(self._store, call.session, call.prompt) if call else None
        if not prompt:
            return _alone(step)
        turns = {(each.call.session, each.call.prompt) for each in undone if each.call}
        return _alone(step) if (prompt.session, prompt.number) in turns else self._of_event(prompt)

    def later(self, step: Contribution, paths: set[str]) -> list[Contribution]:
        """List the steps after this one that changed these paths, oldest first."""
        if step.after.commit:
            return self._later_commits(step.after.commit, paths)
        if not step.after.point:
            return []
        points = [p for p in save_points.newest_first(self._store)[::-1] if not p.pulled]
        paths, touching, before = set(paths), [], step.after
        with Reader(self._store) as reader:
            for point in (p for p in points if p.number > step.after.point.number):
                after = Version.of_point(self._store, point)
                changed = changed_paths(reader, before.manifest, after.manifest)
                if any(within(one, other) or within(other, one) for one in changed for other in paths):
                    touching.append(point)
                    changes = list(reader.changes(before.manifest.tree, after.manifest.tree))
                    if any(not change.new and change.path in paths for change in changes):
                        paths |= {change.path for change in changes if not change.old}  # It may have moved.
                before = after
        return contributions_at(self._project, touching)

    def _of_event(self, event: Event) -> Selected:
        kind = "turn" if event.kind == PROMPT else "call"
        return Selected(event.id, kind, event.title, event.session, contributions_of(self._project, event))

    def _of_commit(self, commit: Commit) -> Contribution:
        """Give a commit's step. A merge is measured against its first parent."""
        before, after = (
            self._as_folder(self._refs.commits.resolve(commit.parents[0])),
            self._as_folder(commit),
        )
        depth = int(self._git().text("rev-list", "--count", commit.sha))
        return Contribution(after.id, (0, depth), before, after)

    def _as_folder(self, commit: Commit) -> Version:
        stored = self._refs.of_commit(commit)
        version = Version(
            stored.id,
            lambda: as_checked_out(self._project, commit.sha, stored.manifest, self._today.manifest),
            time=commit.time,
            description=commit.subject,
            commit=commit,
        )
        return self._checked_out.setdefault(commit.sha, version)

    def _later_commits(self, commit: Commit, paths: set[str]) -> list[Contribution]:
        commits, literal = self._refs.commits, [f":(literal){path}" for path in sorted(paths)]
        shas = self._git().ask(
            "rev-list", "--first-parent", "--reverse", f"{commit.sha}..HEAD", "--", *literal
        )
        steps = [self._of_commit(each) for each in map(commits.resolve, shas.split()) if each.parents]
        head = self._as_folder(commits.resolve("HEAD"))
        today = Version(_UNCOMMITTED, lambda: self._today.manifest, time=self._today.time)
        return [*steps, Contribution(_UNCOMMITTED, (0, math.inf), head, today, paths=frozenset(paths))]

    def _git(self) -> git.Git:
        top, git_dir = git.enclosing(self._project.root) or ("", "")
        return git.Git(git_dir, top, cwd=self._project.root)


def _alone(step: Contribution) -> Selected:
    if step.id == _UNCOMMITTED:
        return Selected(step.id, "edits", f"to {', '.join(sorted(step.paths or ()))}", None, [step])
    title = step.call.title if step.call else step.after.description
    return Selected(step.id, "commit" if step.after.commit else "save point", title, None, [step])
