"""Work out what must change for the folder to match a version, and what must be left alone."""

import os
import stat
from collections.abc import Collection

from tm.agents import settings_files
from tm.capture import databases
from tm.capture.inner_worktrees import InnerWorktrees
from tm.capture.rules import VERSION_CONTROL
from tm.capture.spelling import GIT_SPELLINGS, Spellings, folded, folds_case
from tm.model.plan import FileStep, Plan, Skip, WhySkipped
from tm.model.reasons import Reason, Why
from tm.model.save_point import FOLDER, LINK, Entry, Manifest, parents, within
from tm.model.settings import FILE_NAME
from tm.restore.database_rules import DatabaseRules
from tm.restore.disk import NAME_TAKEN
from tm.store.listing import Listing
from tm.store.reader import Reader

KEPT_UNLESS_NAMED = (FILE_NAME, *settings_files())
"""Going back must not switch off the safety net."""


def make_plan(
    root: str,
    reader: Reader,
    present: Manifest,
    target: Manifest,
    paths: list[str],
    undoing: Collection[str] | None = None,
) -> Plan:
    """Plan the way from `present`, which is the folder as just saved, to `target`.

    With `paths`, only they and what they hold are restored. For an undo, `undoing` has the files that the
    last restore changed.
    """
    now, then = Listing(reader, present), Listing(reader, target)
    disk, differing = Spellings(root), _differing(reader, present, target)
    paths = [*paths, *_other_spellings(disk, paths, differing)]
    target = _with_unsaved_respelled(disk, target, differing)
    rules = DatabaseRules(root, reader, present, target)
    named_databases = filter(None, map(rules.database_of, filter(None, paths)))
    wanted = [*paths, *(part for database in named_databases for part in databases.parts(database))]
    touched = {
        path
        for path in differing
        if not paths or any(within(path, named) for named in wanted)
        if not _is_version_control(path, present, target)
    }
    plan = Plan([], {}, [], {}, os.urandom(6).hex(), {})
    for folder in other_worktrees(root, touched):
        plan.spared[folder] = Skip(WhySkipped.WORKTREE)
        touched = {path for path in touched if not within(path, folder)}
    for name in _taken_for_git(root, touched):
        plan.spared[name] = Skip(WhySkipped.UNSAVED_NOW, Reason(Why.UNSAFE_NAME))
        touched = {path for path in touched if not within(path, name)}
    changed = []
    for path in sorted(touched):
        old, new = now.file(path), then.file(path)
        mode = target.mode(path, new.kind) if new else 0
        if old != new or (new and new.kind != LINK and present.mode(path, new.kind) != mode):
            changed.append(FileStep(path, old, new, mode))
    for step in rules.add_to(plan, changed, paths if undoing is None else (), undoing or ()):
        exists = step.old or (not now.is_folder(step.path) and disk.of(step.path) == step.path)
        if exists and (why := _why_spared(step.path, step.old, present, target, paths)):
            plan.spared[step.path] = why
        else:
            plan.steps.append(step)
    plan.steps.sort(key=lambda step: step.path)
    holders = {folder for path in touched for folder in parents(path)}
    for path in sorted(touched | holders):
        asked = not paths or any(within(path, named) for named in paths)
        if then.is_folder(path):
            if not now.is_folder(path) or (asked and present.mode(path, FOLDER) != target.mode(path, FOLDER)):
                plan.folders[path] = target.mode(path, FOLDER)
        elif now.is_folder(path) and not target.why_unsaved(path):
            plan.surplus.append(path)
    return _without_obstructed(root, plan, now, present, disk)


def _differing(reader: Reader, present: Manifest, target: Manifest) -> set[str]:
    """List the files and folders whose bytes, permissions or presence may differ between two versions."""
    paths = {change.path for change in reader.changes(present.tree, target.tree)}
    paths |= set(present.empty_folders) ^ set(target.empty_folders)
    if present.usual_modes == target.usual_modes:
        return paths | {path for path, _ in present.modes.items() ^ target.modes.items()}
    return paths | {path for path, _ in reader.walk(target.tree)} | set(target.empty_folders)


def _is_version_control(path: str, *versions: Manifest) -> bool:
    """Say whether either version took a path for version control's own, though the other saved it."""
    return any(version.why_unsaved(path) == VERSION_CONTROL for version in versions)


def other_worktrees(root: str, paths: set[str]) -> list[str]:
    """List the repository's other worktrees that hold any of these paths. An agent may be at work in one."""
    folders = sorted({folder for path in paths for folder in parents(path)})
    return list(filter(InnerWorktrees(root).is_one, folders))


def _with_parents(paths: set[str]) -> set[str]:
    return paths | {folder for path in paths for folder in parents(path)}


def _other_spellings(disk: Spellings, named: list[str], differing: set[str]) -> list[str]:
    """List the named paths as the versions spell them, where the disk takes that for the same."""
    keys = {folded(path): path for path in named if path}
    alike = [path for path in _with_parents(differing) if folded(path) in keys] if keys else []
    return sorted(
        path
        for path in alike
        if path not in named and disk.of(path) and disk.of(path) == disk.of(keys[folded(path)])
    )


def _with_unsaved_respelled(disk: Spellings, target: Manifest, differing: set[str]) -> Manifest:
    """Give a version that also lists its unsaved paths as the disk spells them now."""
    keys = set(map(folded, _with_parents(differing)))

    def respelled(unsaved: dict[str, Reason]) -> dict[str, Reason]:
        return {disk.of(path) or path: why for path, why in unsaved.items() if folded(path) in keys} | unsaved

    return target._replace(left_out=respelled(target.left_out), gaps=respelled(target.gaps))


def _taken_for_git(root: str, paths: set[str]) -> list[str]:
    """List the files and folders such as `.GIT`, if this file system would take them for `.git`."""
    found = [path for path in _with_parents(paths) if os.path.basename(path) in GIT_SPELLINGS]
    return found if found and folds_case(root) else []


def _why_spared(
    path: str, old: Entry | None, present: Manifest, target: Manifest, named: list[str]
) -> Skip | None:
    """Give the reason why an existing file must stay as it is, if there is one."""
    if not old:
        return Skip(WhySkipped.UNSAVED_NOW, present.why_unsaved(path))
    if why := target.why_unsaved(path):
        return Skip(WhySkipped.UNSAVED_THEN, why)
    if path in KEPT_UNLESS_NAMED and path not in named:
        return Skip(WhySkipped.SETTINGS)
    return None


def _without_obstructed(root: str, plan: Plan, now: Listing, present: Manifest, disk: Spellings) -> Plan:
    """Drop what cannot be done because something that must stay is in the way."""
    leaving = {step.path for step in plan.steps if not step.new} | set(plan.surplus)
    leaving |= {part.path for parts in plan.databases.values() for part in parts if not part.new}
    blocked: dict[str, Skip] = {}
    surplus, respelled = set(plan.surplus), set()
    for path in list(plan.folders):
        if now.is_folder(path) or not (there := disk.of(path)):
            continue
        if there in surplus:
            respelled.add(there)  # It is renamed, with whatever in it must stay.
        elif there not in leaving:
            del plan.folders[
                path
            ]  # It is there, though not saved or not under this name, and stays as it is.
            if not stat.S_ISDIR(os.lstat(f"{root}/{path}").st_mode):
                blocked[path] = Skip(WhySkipped.FILE_IN_THE_WAY)
    for step in plan.steps:
        there = disk.of(step.path) if step.new and not step.old else None
        if not there or _will_be_gone(root, there, leaving):
            continue
        if now.is_folder(there):
            plan.spared[step.path] = Skip(WhySkipped.FOLDER_IN_THE_WAY)
        elif there != step.path:
            why = present.why_unsaved(there)
            plan.spared[step.path] = Skip(WhySkipped.UNSAVED_NOW, why) if why else NAME_TAKEN
    plan.spared.update(blocked)

    def free(path: str) -> bool:
        return not any(folder in blocked for folder in parents(path))

    for step in plan.steps:
        if not free(step.path):
            plan.spared.setdefault(step.path, Skip(WhySkipped.PARENT_BLOCKED))
    dropped = set(plan.spared)
    for database, parts in list(plan.databases.items()):
        if obstacles := [plan.spared[part.path] for part in parts if part.path in plan.spared]:
            plan.spared[database] = obstacles[0]
            dropped.update(part.path for part in plan.databases.pop(database))
    steps = [step for step in plan.steps if step.path not in dropped]
    return plan._replace(
        steps=steps,
        folders={path: mode for path, mode in plan.folders.items() if free(path)},
        surplus=[path for path in plan.surplus if path in respelled or _will_be_gone(root, path, leaving)],
    )


def _will_be_gone(root: str, path: str, leaving: set[str]) -> bool:
    """Say whether a path, and all in it, is among those that the plan removes."""
    full = os.path.join(root, path)
    if path not in leaving:
        return False
    if os.path.islink(full) or not os.path.isdir(full):
        return True
    return all(_will_be_gone(root, f"{path}/{name}", leaving) for name in os.listdir(full))
