"""Warn when a restore brings back a .gitignore that no longer covers what has been ignored since."""

import os
from contextlib import closing

from tm import git
from tm.capture import rules
from tm.capture.repository import Repository
from tm.model.plan import Plan
from tm.model.reasons import Why
from tm.model.save_point import Manifest
from tm.model.text import listed
from tm.project.project import Project


def changes_rules(plan: Plan) -> bool:
    """Say whether a plan writes or deletes a .gitignore."""
    return any(os.path.basename(step.path) == ".gitignore" for step in plan.steps)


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
