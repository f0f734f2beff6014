"""The table of labels and values that approve and status print."""

from tm.cli.terminal import say
from tm.wording import Part


def labelled(label: str, *value: Part) -> None:
    say((f"  {label:<8} ", "dim"), *value)


def indented(text: str) -> str:
    """Line up the later lines of a value under its first."""
    return text.replace("\n", "\n" + " " * 11)
