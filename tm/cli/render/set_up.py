"""Approval and status."""

import json

from tm.cli.render.agents import firing, troubles
from tm.cli.render.runs import conditions
from tm.cli.terminal import Part, name, next_steps, say
from tm.config.keys import needing_approval
from tm.model.settings import HOST, Settings
from tm.model.text import listed
from tm.operations.approve import Proposal
from tm.operations.hooks import HookStatus
from tm.operations.status import Status
from tm.stacks.guess import Guess


def _row(label: str, *value: Part) -> None:
    say((f"  {label:<8} ", "dim"), *value)


def _lines(text: str) -> str:
    return text.replace("\n", "\n" + " " * 11)


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def first_file(path: str, created: bool, guess: Guess | None) -> None:
    if not created:
        say(f"Keeping {path}.")
    elif not guess:
        say(f"Wrote {path}, but found no way to test or build this project.")
    else:
        say(f"Wrote {path} with a guess for {guess.stack}.")
        if guess.builds_only:
            say('No tests were found, so PASS will mean only "it builds".')


def proposal(result: Proposal) -> None:
    settings = result.settings
    say("For each version it checks, tm will run in a copy:")
    if settings.setup:
        _row("setup", (_lines(settings.setup), "bold"), ("   (with the network)", "dim"))
    _row("command", (_lines(settings.command), "bold"))
    _row("network", settings.network, " for the command")
    if result.isolation == HOST:
        _row("sandbox", ("none: UNCONFINED.", "red"), " It can read and change anything that you can.")
    else:
        _row("sandbox", result.isolation)
    usual = needing_approval(Settings(settings.setup, settings.command, network=settings.network))
    for key, value in needing_approval(settings).items():
        if value != usual[key]:
            say(f"  {key}: {_value(value)}")
    if result.changes:
        say("Changed since your last approval:")
    for change in result.changes:
        say((f"  - {change.key}: {_value(change.old)}", "red"))
        say((f"  + {change.key}: {_value(change.new)}", "green"))
    for caution in filter(None, (result.sandbox_problem, *result.cautions)):
        say(("Note: ", "yellow"), caution)


def status(result: Status, hooks: HookStatus) -> None:
    say(result.health)
    if result.root:
        _row("project", result.root)
        approval = ("approved on this computer", "") if result.approved else ("not approved", "yellow")
        _row(
            "check", *((_lines(result.command), "  (", approval, ")") if result.command else ("none is set",))
        )
        if result.command:
            _row("sandbox", conditions(result.isolation, result.network))
        if result.blocked:
            _row("blocked", (result.blocked, "yellow"))
        _row(
            "saved",
            result.latest or "nothing yet",
            ", and changed since" * bool(result.latest and result.unsaved_changes),
        )
        if result.once_ignored:
            names = name(listed(list(result.once_ignored)))
            _row("unsaved", (f"{names}, ignored before a restore; ignore again, or git add", "yellow"))
        if result.approval_hash and result.command:
            _row("hash", result.approval_hash)
        active = [
            f"{each.agent} {firing(each)}" for each in hooks.agents if each.installed or each.seen_firing
        ]
        _row("hooks", "; ".join(active) or "none; tm hook install saves every step of your agent")
    troubles(hooks)
    next_steps(result.next)
