"""A restore can bring back a .gitignore that no longer covers what has been ignored since."""

import os
from contextlib import closing
from itertools import islice

from tm import git
from tm.capture import rules
from tm.capture.repository import Repository
from tm.model.plan import Plan
from tm.model.reasons import Why
from tm.model.save_point import Manifest
from tm.model.text import listed
from tm.project.project import Project
from tm.store import state
from tm.store.listing import is_saved
from tm.store.reader import Reader

_MOST_FILES = 2000


def changes_rules(plan: Plan) -> bool:
    """Say whether a plan writes or deletes a .gitignore."""
    return any(os.path.basename(step.path) == ".gitignore" for step in plan.steps)


def keep_out(project: Project, reader: Reader, present: Manifest, target: Manifest) -> None:
    """Remember the files that are ignored now, so that saves leave them out under the restored rules too.

    Without this, the next save would store them and the next restore delete them. Each save strikes from
    the list what has gone, is ignored again or is tracked.
    """
    ignored = present.left_out_for(Why.IGNORED, Why.ONCE_IGNORED)
    paths = (path for path in ignored if not is_saved(reader, target, path))
    state.ONCE_IGNORED.put(project.store, [file for path in paths for file in _files(project.root, path)])


def _files(root: str, path: str) -> list[str]:
    """List the files in a folder, so that new ones beside them are saved. A large folder is listed whole."""
    if os.path.islink(top := f"{root}/{path}") or not os.path.isdir(top):
        return [path]
    inside = (
        f"{folder}/{name}"[len(root) + 1 :]
        for folder, folders, files in os.walk(top)
        for name in files + [each for each in folders if os.path.islink(f"{folder}/{each}")]
    )
    found = list(islice(inside, _MOST_FILES + 1))
    return found if len(found) <= _MOST_FILES else [path]


def warnings(project: Project, after: Manifest) -> list[str]:
    """Warn of the private files that the restored .gitignore no longer covers."""
    exposed = after.left_out_for(Why.ONCE_IGNORED)
    if enclosing := git.enclosing(project.root):
        with closing(Repository(project.store, {}, project.root, *enclosing)) as repository:
            exposed += [path for path in rules.secret_paths(after) if not repository.ignored(path)]
    if not exposed:
        return []
    return [
        f"The restored .gitignore does not cover {listed(exposed)}: tm leaves it out, but git add would not."
    ]
