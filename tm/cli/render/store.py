"""gc, fsck and the list of projects."""

from tm.cli.terminal import name, next_steps, say
from tm.model.text import count, listed, size
from tm.operations.upkeep.fsck import Inspection
from tm.operations.upkeep.gc import Collected
from tm.operations.upkeep.projects import Projects


def collected(result: Collected) -> None:
    if result.deferred:
        say("Another tm is using this project's store, so nothing was deleted.")
        next_steps("Run tm gc when it has ended.")
        return
    which = f" ({listed(result.removed, 10)})" if result.removed else ""
    verb, about = ("Would remove", "about ") if result.dry_run else ("Removed", "")
    say(f"{verb} {count(len(result.removed), 'save point')}{which}, keeping {result.kept:,}.")
    say(
        f"{size(result.bytes_before)} before, {about}{size(result.bytes_after)} after; "
        f"the budget is {size(result.budget_bytes)}."
    )
    if result.bytes_after > result.budget_bytes and not result.dry_run:
        say("What is left is protected: pinned, noted, the newest, the newest PASS, and what tm undo needs.")


def checked(result: Inspection) -> None:
    total = count(result.save_points, "save point")
    for line in result.repaired:
        say(line)
    if result.database:
        say(("The database is damaged: ", "red"), result.database)
    for damage in result.damaged[:50]:
        say((damage.id, "red"), "  ", listed([f"{name(row.path)} ({row.reason})" for row in damage.paths], 3))
    if result.ok:
        say(f"The store is sound: {total}, {count(result.objects, 'object')} checked.")
        return
    if result.damaged:
        say(f"Damaged: {len(result.damaged)} of {total}.")
    next_steps(
        ("tm fsck --repair", "store again what the folder still has"),
        ("tm open REF", "take out what is left of one"),
    )


def projects(result: Projects) -> None:
    for stored in result.projects:
        points = "unreadable" if stored.save_points is None else count(stored.save_points, "save point")
        say(
            f"{size(stored.bytes):>11}  {points:<18} {name(stored.path)}",
            ("" if stored.exists else "  [gone]", "yellow"),
        )
    if not result.projects:
        say("There are no projects yet.")
    if not all(stored.exists for stored in result.projects):
        next_steps(
            ("tm projects relink OLD NEW", "if it moved"),
            ("tm goto latest -C PATH", "if it was deleted and you want it back"),
            ("tm projects forget PATH", "to free the space"),
        )
