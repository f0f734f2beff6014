"""`tm timeline`."""

from typing import TYPE_CHECKING

from tm.cli.app import Invocation, command
from tm.cli.options import Everything, Limit, how_many
from tm.cli.terminal import next_steps, say, say_all, verdict
from tm.model.text import count, one_line, when

if TYPE_CHECKING:
    from tm.operations.timeline import Row, Timeline


@command("timeline")
def timeline(call: Invocation, limit: Limit = None, everything: Everything = False) -> None:
    """List the save points with their verdicts, newest first."""
    from tm.operations import timeline as operation

    with call.project() as project:
        call.report(operation.timeline(project, how_many(call, limit, everything)), _render)


def _render(result: "Timeline") -> None:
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


def _marks(row: "Row") -> str:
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
