"""Save points and the audit log."""

import time
from collections import defaultdict

from tm.changes.compare import ChangedFile
from tm.cli.terminal import name, next_steps, say, say_all, verdict
from tm.model.path_reason import PathReason
from tm.model.reasons import Why
from tm.model.text import count, listed, one_line, when
from tm.operations.log import AuditLog
from tm.operations.save import SaveReport
from tm.operations.show import Shown
from tm.operations.timeline import Row, Timeline

_MARKS = {
    "added": ("+", "green"),
    "deleted": ("-", "red"),
    "modified": ("~", "yellow"),
    "renamed": (">", "yellow"),
}


def grouped(title: str, paths: list[PathReason], most: int = 4) -> None:
    by_reason = defaultdict(list)
    for row in paths:
        by_reason["ignored" if row.code == Why.IGNORED else row.reason].append(name(row.path))
    for reason, names in by_reason.items():
        say(f"  {title} ({reason}): {listed(names, most)}")


def files(changed: list[ChangedFile], most: int = 20) -> None:
    for path, status in changed[:most]:
        say("  ", _MARKS[status], " ", name(path))
    if len(changed) > most:
        say(f"  and {len(changed) - most:,} more")


def saved(result: SaveReport, briefly: bool = False) -> None:
    say(
        *(
            ("Saved ", (result.id, "bold"), ".")
            if result.created
            else (f"Nothing changed since {result.id}.",)
        )
    )
    grouped("Left out", [] if briefly else result.left_out)
    grouped("Secret in the store", result.secrets_stored, 10)
    grouped("Gap, not saved", result.gaps, 10)
    if result.gaps:
        say(
            "  Checks are INCOMPLETE until each gap is saved (size limit, permissions) or in capture.exclude."
        )


def timeline(result: Timeline) -> None:
    if not result.total:
        say("There are no save points yet.")
        next_steps(
            ("tm save", "make one"), *([(result.relink, "if the project was moved")] if result.relink else [])
        )
        return
    rows = result.save_points
    times = [when(row.time) for row in rows]
    id_width, time_width = len(rows[0].id), max(map(len, times))
    verdict_width = max(len(row.verdict or "") for row in rows)
    say_all(
        (
            f"{row.id:<{id_width}}  {moment:>{time_width}}  ",
            verdict(row.verdict, verdict_width),
            f"  {one_line(row.note or row.label or f'({row.trigger})')}",
            (_marks(row), "yellow"),
        )
        for row, moment in zip(rows, times, strict=True)
    )
    if len(rows) < result.total:
        say((f"{result.total - len(rows):,} older; tm timeline --all lists them.", "dim"))


def _marks(row: Row) -> str:
    flags = {
        "setup reused": bool(row.verdict) and not row.certified,
        "UNCONFINED": row.unconfined,
        count(row.gaps, "gap") if row.gaps else "": row.gaps,
        "flaky": row.flaky,
        "pulled": row.pulled,
        "pinned": row.pinned,
        "not applied": row.proposed,
    }
    return f"  [{', '.join(flag for flag in flags if flags[flag])}]" if any(flags.values()) else ""


def shown(result: Shown) -> None:
    from tm.cli.render.runs import whole

    if result.paths:
        for row in result.paths:
            say(f"{name(row.path)}: {row.reason}")
        return
    say((result.id, "bold"), f"  {when(result.time)}  {result.trigger}  {count(result.files, 'file')}")
    say("  ", result.cause.summary.replace("\n", "\n  "))
    if result.git.head:
        tag = "".join(f", {count(tag.distance, 'commit')} after {tag.name}" for tag in result.git.tags[:1])
        say(f"  git: {result.git.branch or 'commit'} at {result.git.head[:12]}{tag}")
    files(result.changed)
    grouped("Left out", result.left_out, 10)
    grouped("Gap, not saved", result.gaps, 20)
    for path, keys in result.config.items():
        say(
            f"  Keys of {name(path)}: ",
            ", ".join(f"{k}={result.plain[k]}" if k in result.plain else k for k in keys),
        )
    if result.run:
        whole(result.run)
    else:
        say("Not checked.")
        next_steps(f"tm verify {result.id}")


def audit_log(result: AuditLog) -> None:
    for entry in result.entries:
        moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time))
        say((moment, "dim"), f"  {entry.action:<8}  {name(entry.summary)}")
    if not result.entries:
        say("Nothing has been approved, run or restored yet.")
