"""All that reaches the terminal goes through here, and stays text."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

import typer

from tm.model.run import Verdict
from tm.model.text import inert
from tm.wording import Part

_steps_hidden = ContextVar("steps_hidden", default=False)
_COLOURS = {
    Verdict.PASS: "green",
    Verdict.FAIL: "red",
    Verdict.INCOMPLETE: "yellow",
    Verdict.BLOCKED: "magenta",
    Verdict.ERROR: "yellow",
}


def say(*parts: Part, file: TextIO | None = None) -> None:
    say_all([parts], file=file)


def say_all(lines: Iterable[Sequence[Part]], file: TextIO | None = None) -> None:
    """Print lines in one write, which is much quicker than one at a time."""
    file = file or sys.stdout
    colour = file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = "\n".join("".join([_styled(part, colour) for part in parts]) for parts in lines)
    if os.environ.get("GITHUB_ACTIONS"):  # Its runner obeys commands that it finds in the output.
        text = re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text).replace("##[", "## [")
    if file is sys.stderr:
        sys.stdout.flush()  # So that the two keep their order in one pipe.
    print(text, file=file)


def print_json(value: object) -> None:
    print(json.dumps(value).replace("##[", "#\\u0023["))


def _styled(part: Part, colour: bool) -> str:
    if isinstance(part, str):
        return inert(part)
    text, style = inert(part[0]), part[1]
    if not colour or not style:
        return text
    if style in ("bold", "dim"):
        return typer.style(text, bold=style == "bold", dim=style == "dim")
    return typer.style(text, fg=style)


def warn(text: str) -> None:
    say(("Note: ", "yellow"), text, file=sys.stderr)


def name(path: str) -> str:
    """Escape the line ends in a file name, which would let it pose as a line of the report."""
    return path.replace("\n", "\\n")


def verdict(value: Verdict | None, width: int = 0) -> Part:
    return (value.ljust(width), _COLOURS[value]) if value else ("-".ljust(width), "dim")


def next_steps(*steps: str | tuple[str, str], file: TextIO | None = None) -> None:
    """Print what to do next. Each step is a sentence, or a command with what it does."""
    if _steps_hidden.get():
        return
    width = max((len(step[0]) for step in steps if not isinstance(step, str)), default=0)
    for position, step in enumerate(steps):
        lead = "      " if position else "Next: "
        if isinstance(step, str):
            say(lead, step.replace("\n", "\n      "), file=file)
        else:
            say(lead, (step[0].ljust(width), "bold"), "  ", step[1], file=file)


@contextmanager
def without_next_steps() -> Iterator[None]:
    token = _steps_hidden.set(True)
    try:
        yield
    finally:
        _steps_hidden.reset(token)


def interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def ask(question: str, default: bool = False) -> bool:
    """Ask a yes-or-no question. Without a terminal the answer is no."""
    sys.stdout.flush()
    return interactive() and typer.confirm(inert(question), default=default, err=True)


@contextmanager
def activity() -> Iterator[Callable[[str], None]]:
    """Give a function that shows its text beside a spinner. The line is erased afterwards."""
    if not sys.stderr.isatty():
        yield lambda text: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    )
    task = progress.add_task("")

    def show(text: str) -> None:
        if text:
            progress.reset(task, description=inert(text))
            progress.start()
        else:
            progress.stop()

    try:
        yield show
    finally:
        progress.stop()


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function to call with (done, total). The bar appears at the first call."""
    from rich.console import Console
    from rich.progress import Progress

    progress = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = progress.add_task(title)

    def advance(done: int, total: int) -> None:
        progress.start()
        progress.update(task, completed=done, total=total)

    try:
        yield advance
    finally:
        if progress.live.is_started:
            progress.stop()
