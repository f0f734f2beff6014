"""Find the project that a folder belongs to."""

import os
from collections.abc import Iterator, Mapping

from tm.model.errors import NoProjectError, UsageError
from tm.model.settings import FILE_NAME
from tm.store.home import Home, real


def absolute(directory: str, environ: Mapping[str, str]) -> str:
    """Give the real, absolute path of a folder that the user named."""
    try:
        return real(directory)
    except FileNotFoundError:
        # The working folder was deleted under the shell, which still knows its name.
        return real(os.path.join(environ.get("PWD", "/"), directory))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def find_root(directory: str, environ: Mapping[str, str], *, needs_store: bool = False) -> str | None:
    """Give the nearest folder at or above this one that has a store or a timemachine.yml.

    A linked worktree of a project counts as having a store, which is made when it is opened.
    With `needs_store` the file alone is not enough: a hook records only where the user has run tm.
    """
    home, start = Home(environ), absolute(directory, environ)
    for folder in _upwards(start):
        if home.has_store(folder):
            # A worktree may hold a second project, further down, that has no store there yet.
            return (folder != start and home.main_of(folder) and _in_worktree(start, home, folder)) or folder
        if not needs_store and os.path.isfile(f"{folder}/{FILE_NAME}"):
            return folder
        if os.path.isfile(f"{folder}/.git") and (root := _in_worktree(start, home)):
            return root
    return None


def _in_worktree(folder: str, home: Home, within: str = "") -> str | None:
    from tm.project.worktrees import holds, root_in_worktree

    root = root_in_worktree(folder, home)
    return root if root and holds(within, root) else None


def locate(directory: str, environ: Mapping[str, str]) -> str:
    """Give the root of the project that a folder is in, or raise. The root itself may have been deleted."""
    root = find_root(directory, environ)
    is_deleted_project = root and (root == absolute(directory, environ) or not os.path.isdir(root))
    if not os.path.isdir(directory) and not is_deleted_project:
        raise UsageError(f"{directory} is not a folder.")
    if not root:
        raise NoProjectError("This folder is not set up for Time Machine.", "Run tm init in the project.")
    return root


def relink_command(root: str, home: Home) -> str | None:
    """If this project looks like one that was moved here, give the command that brings its history back."""
    import shlex

    if home.main_of(root):
        return None
    gone = [path for path in home.all_stores() if not os.path.isdir(path) and not home.main_of(path)]
    likely = [path for path in gone if os.path.basename(path) == os.path.basename(root)]
    if not likely and len(gone) == 1:
        likely = gone
    return f"tm projects relink {shlex.quote(likely[0])}" if likely and os.path.isdir(root) else None
