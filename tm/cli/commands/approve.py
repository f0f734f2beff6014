"""`tm approve`."""

import json
from typing import TYPE_CHECKING

from tm.cli import terminal
from tm.cli.app import Invocation, Yes, command
from tm.cli.render.rows import indented, labelled
from tm.cli.terminal import next_steps, say
from tm.model.settings import HOST, Settings

if TYPE_CHECKING:
    from tm.operations.approve import ApprovalDecision, Proposal
    from tm.project.project import Project


@command("approve")
def approve(call: Invocation, yes: Yes = False) -> int:
    """Show what timemachine.yml would run, and ask for approval."""
    with call.project() as project, call.prose_aside():
        decision = ask_approval(project, yes)
    call.report(decision.proposal, lambda _: None, initialized=True, approved=decision.approved)
    return 0 if decision.approved else 3


def ask_approval(project: "Project", yes: bool, *, show_only: bool = False) -> "ApprovalDecision":
    """Show the check, ask whether it may run, and say what came of it."""
    from tm.operations import approve as operation

    proposal = operation.propose(project)
    if proposal.settings.command:
        _render(proposal)
    question = "Approve running this UNCONFINED?" if proposal.isolation == HOST else "Approve this check?"
    agreed = proposal.needs_answer and not show_only and (yes or terminal.ask(question))
    wants_backups = not show_only and operation.needs_backup_consent(project, proposal)
    if wants_backups and (yes or terminal.ask("Keep local backups of secret files, as backup: all asks?")):
        operation.agree_to_secret_backups(project)
        say("Secret files are backed up, on this computer only.")
    elif wants_backups:
        say("backup: all is not in force until you agree to it with tm init.")
    decision = operation.decide(project, proposal, agreed=agreed)
    if not proposal.settings.command:
        say("There is no check to approve, so your work will be saved but not checked.")
        next_steps("Set verify.command in timemachine.yml, then run tm init.")
    elif proposal.approved:
        say("This is approved already.")
    elif agreed:
        say(("Approved", "green"), " for this project on this computer.")
    else:
        say(("Not approved", "yellow"), ", so your work will be saved, but no check will run.")
        next_steps("tm init" if terminal.interactive() else "tm init --yes, or tm init in a terminal.")
    return decision


def _render(result: "Proposal") -> None:
    from tm.config.keys import needing_approval

    settings = result.settings
    say("For each version it checks, tm will run in a copy:")
    if settings.setup:
        labelled("setup", (indented(settings.setup), "bold"), ("   (with the network)", "dim"))
    labelled("command", (indented(settings.command), "bold"))
    labelled("network", settings.network, " for the command")
    if result.isolation == HOST:
        labelled("sandbox", ("none: UNCONFINED.", "red"), " It can read and change anything that you can.")
    else:
        labelled("sandbox", result.isolation)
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


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
