"""Work out what must change for the folder to match a version, and what must be left alone."""

import os
import stat

from tm import git
from tm.model.plan import FileStep, Plan
from tm.model.save_point import FOLDER, LINK, Entry, Manifest, parents, within
from tm.model.settings import FILE_NAME
from tm.store.listing import Listing
from tm.store.reader import Reader

KEPT_UNLESS_NAMED = (
    FILE_NAME,
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
)
"""Going back must not switch off the safety net."""


def make_plan(root: str, reader: Reader, present: Manifest, target: Manifest, paths: list[str]) -> Plan:
    """`present` is the folder as just saved. With `paths`, only they and what they hold are restored."""
    now, then = Listing(reader, present), Listing(reader, target)
    changes = {change.path: change for change in reader.changes(present.tree, target.tree)}
    touched = {*changes, *set(present.empty_folders) ^ set(target.empty_folders)}
    if present.usual_modes == target.usual_modes:
        touched |= {path for path, _ in present.modes.items() ^ target.modes.items()}
    else:
        touched |= {path for path, _ in reader.walk(target.tree)} | set(target.empty_folders)
    touched = {path for path in touched if not paths or any(within(path, named) for named in paths)}

    plan = Plan([], {}, [], {}, os.urandom(6).hex())
    for folder in _other_worktrees(root, touched):
        if not any(within(named, folder) for named in paths):
            plan.spared[folder] = "left alone: another worktree is restored only when named"
            touched = {path for path in touched if not within(path, folder)}
    for path in sorted(touched):
        old, new = now.file(path), then.file(path)
        mode = target.mode(path, new.kind) if new else 0
        if old == new and (not new or new.kind == LINK or present.mode(path, new.kind) == mode):
            continue
        exists = old or (not now.is_folder(path) and _is_there(root, path))
        if exists and (why := _why_spared(path, old, present, target, paths)):
            plan.spared[path] = why
        else:
            plan.steps.append(FileStep(path, old, new, mode))
    holders = {folder for path in touched for folder in parents(path)}
    for path in sorted(touched | holders):
        asked = not paths or any(within(path, named) for named in paths)
        if then.is_folder(path):
            if not now.is_folder(path) or (asked and present.mode(path, FOLDER) != target.mode(path, FOLDER)):
                plan.folders[path] = target.mode(path, FOLDER)
        elif now.is_folder(path) and not target.why_unsaved(path):
            plan.surplus.append(path)
    return _without_obstructed(root, plan, now)


def _other_worktrees(root: str, paths: set[str]) -> list[str]:
    """Agents put their worktrees inside the project, and another agent may be at work in one."""

    def repository(git_dir: str | None) -> str | None:
        return git_dir and os.path.realpath(git.common_dir(git_dir))

    own = repository((git.enclosing(root) or (root, None))[1])
    folders = sorted({folder for path in paths for folder in parents(path)}) if own else []
    return [folder for folder in folders if repository(git.find_git_dir(f"{root}/{folder}")) == own]


def _is_there(root: str, path: str) -> bool:
    """Whether the path exists without going through a link. On a file system that ignores case,
    a file whose name is spelled otherwise is not it."""
    folder, name = os.path.split(full := os.path.join(root, path))
    if os.path.realpath(folder) != folder or not os.path.lexists(full):
        return False
    return not os.access(folder, os.R_OK) or name in os.listdir(folder)


def _why_spared(
    path: str, old: Entry | None, present: Manifest, target: Manifest, named: list[str]
) -> str | None:
    if not old:
        return f"left alone: what is there now is not saved ({present.why_unsaved(path) or 'it is new'})"
    if why := target.why_unsaved(path):
        return f"left alone: it was not saved then ({why})"
    if path in KEPT_UNLESS_NAMED and path not in named:
        return "left alone: settings are restored only when named"
    return None


def _without_obstructed(root: str, plan: Plan, now: Listing) -> Plan:
    """Drop what cannot be done because something that must stay is in the way."""
    leaving = {step.path for step in plan.steps if not step.new} | set(plan.surplus)
    blocked: dict[str, str] = {}
    for path in list(plan.folders):
        if path not in leaving and not now.is_folder(path) and _is_there(root, path):
            del plan.folders[path]  # It is there, though not saved, and stays as it is.
            if not stat.S_ISDIR(os.lstat(f"{root}/{path}").st_mode):
                blocked[path] = "left alone: something that must stay is in the way of this folder"
    for step in plan.steps:
        if step.new and now.is_folder(step.path) and not _will_be_gone(root, step.path, leaving):
            plan.spared[step.path] = "left alone: a folder with files that must stay is in the way"
    plan.spared.update(blocked)

    def free(path: str) -> bool:
        return not any(folder in blocked for folder in parents(path))

    for step in plan.steps:
        if not free(step.path):
            plan.spared.setdefault(step.path, "left alone: something is in the way of its folder")
    steps = [step for step in plan.steps if step.path not in plan.spared]
    return plan._replace(
        steps=steps,
        folders={path: mode for path, mode in plan.folders.items() if free(path)},
        surplus=[path for path in plan.surplus if _will_be_gone(root, path, leaving)],
    )


def _will_be_gone(root: str, path: str, leaving: set[str]) -> bool:
    full = os.path.join(root, path)
    if path not in leaving:
        return False
    if os.path.islink(full) or not os.path.isdir(full):
        return True
    return all(_will_be_gone(root, f"{path}/{name}", leaving) for name in os.listdir(full))
