"""Guess a project's setup and check from the profiles' recipes. Reads files, runs nothing."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tm.stacks.facts import ProjectFacts
from tm.stacks.profiles import Rule, profiles


@dataclass(frozen=True)
class Guess:
    stack: str
    setup: str | None
    command: str
    builds_only: bool
    """No tests were found, so PASS will mean only that the project builds."""


def guess(root: Path) -> Guess | None:
    """Guess the check of the first stack that has tests, or else of the first that can build."""
    return min(_guesses(ProjectFacts(root)), key=lambda found: found.builds_only, default=None)


def _guesses(facts: ProjectFacts) -> Iterator[Guess]:
    """A guess for each recipe that fits the project, in order of rank."""
    recipes = [recipe for profile in profiles() for recipe in profile.recipes if facts.hold(recipe.when)]
    replaced = {stack for recipe in recipes for stack in recipe.replaces}
    for recipe in sorted(recipes, key=lambda recipe: recipe.rank):
        checks = [rule for rule in recipe.checks if facts.hold(rule.when)]
        if checks and recipe.stack not in replaced:
            setup = " ".join(_command(rule, facts) for rule in recipe.setup if facts.hold(rule.when))
            yield Guess(recipe.stack, setup or None, _command(checks[0], facts), checks[0].builds_only)


def _command(rule: Rule, facts: ProjectFacts) -> str:
    """The rule's command, with each `{name}` replaced by that fact's value, quoted for a shell."""
    return re.sub(r"\{([\w-]+)\}", lambda name: shlex.quote(facts.value(name[1]) or ""), rule.run)
