"""Say what a restore did, and in which ways the folder still differs from its target."""

import shlex

from tm.capture import databases
from tm.changes.compare import config_changes, is_named
from tm.model.path_reason import PathReason, reasons
from tm.model.plan import OF_A_DATABASE, Plan, Skip, WhySkipped
from tm.model.reasons import Why
from tm.model.save_point import Manifest, parents
from tm.model.text import count, listed
from tm.store.listing import is_saved
from tm.store.reader import Reader

OUTSIDE = "Databases on a server, installed packages and anything else outside the folder were not touched."
_OF_NO_INTEREST = (
    *(Why.DEPENDENCIES, Why.EXCLUDED, Why.CONFIG_FILE, Why.VERSION_CONTROL),
    *(Why.NO_ROWS, Why.DATABASE_UNSAVED, Why.WORKTREE),
)


def tally(written: int, deleted: int) -> str:
    return f"{count(written, 'file')} written, {deleted} deleted"


def skipped(
    reader: Reader,
    present: Manifest,
    after: Manifest | None,
    target: Manifest,
    plan: Plan,
    failed: dict[str, Skip],
    paths: list[str],
) -> dict[str, Skip]:
    """Find every way in which the folder does not match the target. `after` is the scan after the restore."""
    found: dict[str, Skip] = {}
    for code, unsaved in (
        (WhySkipped.LEFT_OUT_THEN, target.left_out),
        (WhySkipped.LEFT_OUT_NOW, present.left_out),
        (WhySkipped.GAP_THEN, target.gaps),
        (WhySkipped.GAP_NOW, present.gaps),
    ):
        found |= {
            path: Skip(code, why)
            for path, why in unsaved.items()
            if why.code not in _OF_NO_INTEREST or (path in paths and why.code != Why.NO_ROWS)
        }
    if target.trigger != "git":
        found |= _config_files(present, target)
    found |= plan.spared | failed
    if after:
        for path, *_ in reader.changes(after.tree, target.tree):
            explained = not found.keys().isdisjoint((path, *parents(path)))
            if not explained and not after.why_unsaved(path) and not target.why_unsaved(path):
                found[path] = Skip(WhySkipped.DIFFERS)
    # A database that was left alone gets one line, however many parts it has.
    for database in [
        path for path, why in found.items() if why.code in OF_A_DATABASE or path in plan.databases
    ]:
        for side in databases.parts(database)[1:]:
            found.pop(side, None)
    return found


def without_backed_up(
    skips: dict[str, Skip], backed_up: set[str], left_alone: dict[str, Skip]
) -> dict[str, Skip]:
    """Drop the lines that call a path unsaved where a backup has answered for it."""
    answered = {part for path in backed_up for part in (*parents(path), *databases.parts(path))}
    return {path: why for path, why in skips.items() if path not in answered or path in left_alone}


def lines(skips: dict[str, Skip], paths: list[str]) -> list[PathReason]:
    """Give the report's lines for the paths that were asked for. A side file stands for its database."""
    asked = [*paths, *map(databases.main_file, paths)]
    return [row for row in reasons(skips) if is_named(row.path, asked)]


def _config_files(present: Manifest, target: Manifest) -> dict[str, Skip]:
    by_file: dict[str, list[str]] = {}
    for change in config_changes(target, present):
        was = f" (it was {change.old})" if change.old is not None else ""
        by_file.setdefault(change.file, []).append(f"{change.key} {change.status}{was}")
    return {file: Skip(WhySkipped.CONFIG_CHANGED, detail=listed(keys, 20)) for file, keys in by_file.items()}


def advice(
    reader: Reader, ref: str, target: Manifest, left_alone: dict[str, Skip], *, failed: bool
) -> str | None:
    """Give the next step towards what a restore left alone, if there is one."""
    by_code = {code: [path for path, why in left_alone.items() if why.code == code] for code in WhySkipped}
    if in_use := by_code[WhySkipped.DATABASE_OPEN]:
        return f"Stop the process that has {listed(in_use)} open, and run this again."
    if unnamed := by_code[WhySkipped.DATABASE_UNTRACKED]:
        return f"tm goto {ref} -- {shlex.join(unnamed[:20])}  restores a database too"
    if failed and any(is_saved(reader, target, path) for path in left_alone):
        return f"tm open {ref}  has what was not restored, in a separate folder"
    return None


def database_notes(plan: Plan, failed: dict[str, Skip], dry_run: bool) -> list[str]:
    """Say which databases were changed. Those that were not are among the paths not restored."""
    notes = []
    for database, (main, *_) in plan.databases.items():
        if database not in failed:
            what = "restored whole" if main.new else "deleted"
            notes.append(f"The database {database} {'would be' if dry_run else 'was'} {what}.")
    return notes


def git_notes(present: Manifest, target: Manifest) -> list[str]:
    """Say where git stays, if the target was saved on another branch or commit."""
    now, then = present.git, target.git
    if not now.head or not then.head or target.trigger == "git":
        return []
    if then.branch and then.branch != now.branch:
        return [f"It was saved on branch {then.branch}; you stay on {now.branch or 'a detached HEAD'}."]
    if now.head == then.head:
        return []
    return [f"git stays at {now.head[:12]} (it was at {then.head[:12]}), so git status shows the difference."]
