"""The options and the progress display that verify and the searches share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Call

if TYPE_CHECKING:
    from tm.model.run import Run
    from tm.operations.checks import Options
    from tm.operations.project import Project

CheckCommand = Annotated[
    str | None, typer.Option("--command", metavar="CMD", help="Run this in place of the approved command.")
]
OverlayPaths = Annotated[
    list[str] | None,
    typer.Option(
        "--overlay", metavar="PATH", help="Take this path from the folder as it is now. Repeatable."
    ),
]
OverlayFrom = Annotated[str | None, typer.Option(metavar="REF", help="Take the overlay from this version.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, max=64, metavar="N", help="Runs at once. Default: up to 4 under deny, else 1."
    ),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Reuse no recorded result and no finished setup.")]


@contextmanager
def checking(
    call: Call,
    command: str | None,
    overlay: list[str] | None,
    overlay_from: str | None,
    jobs: int | None,
    fresh: bool,
    *,
    lines: bool = True,
) -> Iterator[tuple["Project", "Options"]]:
    """With `lines`, each run gets a line on stderr as it ends."""
    from tm.cli.render import runs as render
    from tm.operations.checks import Options

    shown: set[tuple[str, float]] = set()
    with call.project(checking=True) as project, terminal.activity() as doing:

        def finished(run: "Run") -> None:
            doing("")
            if lines and (run.id, run.time) not in shown:
                shown.add((run.id, run.time))
                sys.stdout.flush()
                render.line(run, sys.stderr)

        yield (
            project,
            Options(
                command=command,
                overlay=tuple(call.paths(project, overlay)),
                overlay_from=overlay_from,
                jobs=jobs,
                fresh=fresh,
                started=lambda ref: doing(f"checking {ref}"),
                finished=finished,
            ),
        )
