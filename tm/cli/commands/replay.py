"""tui and export."""

import sys
from typing import Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Call, command, complete_ref
from tm.cli.commands.sessions import SessionName
from tm.cli.terminal import say
from tm.model.errors import UsageError


@command("tui", reports=False)
def tui(
    call: Call,
    session: SessionName = None,
    at: Annotated[
        str | None, typer.Option(metavar="REF", help="Start there.", autocompletion=complete_ref)
    ] = None,
) -> None:
    """Scrub through the timeline, and check or restore from it.

    Press ? there for the keys.
    """
    from tm.operations.refs import Refs
    from tm.replay.story import story
    from tm.replay.tui.app import TimeMachine
    from tm.store.events import session_or_latest

    if not terminal.interactive() or not sys.stdout.isatty():
        raise UsageError("tm tui needs a terminal.", "tm timeline and tm export work without one.")
    with call.project(reading=False) as project:
        project.session, shown = session, session_or_latest(project.store, session)
        point = Refs(project, "tui").point(at) if at else None
        if point and at and not at.lower().startswith("ev"):
            at = point.id
            shown = shown if point in story(project, shown).points else None
        TimeMachine(project, shown, at, follow=not session and not at).run()


@command("export")
def export(
    call: Call,
    session: SessionName = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="text, markdown, html, json, gif or mp4. Default: from --out, else markdown.",
        ),
    ] = None,
    out: Annotated[
        str | None, typer.Option("--out", "-o", metavar="PATH", help="Default: stdout; a file for a video.")
    ] = None,
    no_mask: Annotated[
        bool, typer.Option("--no-mask", help="Whole contents and paths. Secrets stay redacted.")
    ] = False,
) -> None:
    """Write a session, or else the save points, as a replay to share.

    \b
    Examples: tm export | gh pr comment --body-file -
              tm export --out ../replay.html
    """
    from tm.replay.export import formats
    from tm.replay.export.replay import replay
    from tm.store.events import session_or_latest

    kind = formats.choose(kind, out)
    if not out and (kind in formats.VIDEOS or (kind == "html" and sys.stdout.isatty())):
        out = f"tm-replay.{kind}"
    with call.project() as project, terminal.progress_bar("rendering") as progress:
        shown = replay(project, session_or_latest(project.store, session), whole=no_mask)
        result = formats.export(project, shown, kind, out and call.file(out), progress)
    call.report(
        result, lambda _: say(f"Wrote {result.path}" if result.path else (result.content or "").rstrip("\n"))
    )
