"""Give a worktree the first save point that nobody was there to make."""

import time

from tm.capture.commits import Commits
from tm.project.project import Project
from tm.store import checkouts, save_points
from tm.store.manifests import write_commit
from tm.store.writer import Writer


def save_commit(project: Project, revision: str, *, wait: float) -> int | None:
    """Save a commit as the start of a new worktree, and give its number. Does nothing if that has begun."""
    store = project.store
    with project.save_lock(wait):
        latest = save_points.latest(store)
        if latest and latest.number >= checkouts.FIRST_POINT.get(store):
            return None
        commits = Commits(project.root, store, project.settings)
        manifest = commits.manifest(commits.resolve(revision), {})._replace(time=time.time())
        with Writer(store) as writer:
            commit = write_commit(writer, manifest)
        with store.db.transaction():
            return save_points.add(store, commit, manifest, label="the worktree as git made it").number
