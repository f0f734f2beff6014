"""Say in which ways the folder still differs from the version that it was restored to."""

from tm.changes.compare import config_changes, is_named
from tm.model.path_reason import PathReason, reasons
from tm.model.reasons import Why
from tm.model.save_point import Manifest, parents
from tm.model.text import listed
from tm.store.reader import Reader


def not_restored(
    reader: Reader,
    present: Manifest,
    after: Manifest | None,
    target: Manifest,
    paths: list[str],
    spared: dict[str, str],
) -> list[PathReason]:
    """Every way in which the folder does not match the target. `after` is the scan that follows a restore."""
    found = {}
    of_no_interest = (Why.DEPENDENCIES, Why.EXCLUDED, Why.CONFIG_FILE)
    for path, why in target.left_out.items():
        if why.code not in of_no_interest:
            found[path] = f"it was not saved then ({why})"
    for path, why in present.left_out.items():
        if why.code not in of_no_interest:
            found[path] = f"left alone: not saved ({why})"
    found |= {path: f"a gap in that version ({why})" for path, why in target.gaps.items()}
    found |= {path: f"left alone: could not be saved ({why})" for path, why in present.gaps.items()}
    by_file: dict[str, list[str]] = {}
    for change in config_changes(target, present):
        was = f" (it was {change.old})" if change.old is not None else ""
        by_file.setdefault(change.file, []).append(f"{change.key} {change.status}{was}")
    if target.trigger != "git":
        found |= {
            file: f"values are never stored; since then: {listed(keys, 20)}" for file, keys in by_file.items()
        }
    found |= spared
    for path, *_ in reader.changes(after.tree, target.tree) if after else ():
        if after and not after.why_unsaved(path) and found.keys().isdisjoint((path, *parents(path))):
            found[path] = "differs after the restore"
    return [row for row in reasons(found) if is_named(row.path, paths)]
