"""The ignore rules that the last save went by. They outlive the scan cache, since they keep secrets out."""

from typing import NamedTuple

from tm.store.state import Slot


class OuterRules(NamedTuple):
    """What a repository ignores apart from the .gitignore files in the project."""

    inside: str
    """The way from the top of its work tree to the project: `sub/folder/`, or nothing."""
    excludes: str
    """The patterns of core.excludesFile and info/exclude."""
    above: dict[str, str]
    """The .gitignore of each folder on that way."""


class IgnoreRules(NamedTuple):
    """Both are keyed by a folder's prefix in the project: `sub/folder/`, or nothing."""

    repositories: dict[str, OuterRules]
    files: dict[str, str]
    """The text of each .gitignore."""


LAST_RULES: Slot[IgnoreRules | None] = Slot(
    "ignore_rules",
    lambda: None,
    lambda stored: IgnoreRules({prefix: OuterRules(*row) for prefix, row in stored[0].items()}, stored[1]),
)
TREES_BEFORE_CHANGES: Slot[list[str]] = Slot("trees_before_rule_changes", list)
"""The tree that was saved last before each of the latest changes to the rules."""
UNTOLD: Slot[list[str]] = Slot("once_ignored_untold", list)
"""The paths whose rule has gone since the user was last told."""
