"""init, approve and status."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Invocation, Yes, command
from tm.cli.terminal import next_steps, say

if TYPE_CHECKING:
    from tm.operations.approve import Proposal
    from tm.project.project import Project


@command("init")
def init(
    call: Invocation,
    yes: Yes = False,
    no_approve: Annotated[bool, typer.Option("--no-approve", help="Only write timemachine.yml.")] = False,
) -> None:
    """Guess the project's check, show it, and ask for approval.

    Keeps a timemachine.yml that exists. Run it again after changing that file.
    """
    from tm.cli.commands.check import verify
    from tm.cli.render import history, set_up
    from tm.operations.init import root_for_init, write_first_file
    from tm.operations.save import SaveReport
    from tm.project.saving import save

    with call.project(root_for_init(call.directory, call.environ)) as project:
        with redirect_stdout(sys.stderr if call.json else sys.stdout):
            created, guessed = write_first_file(project)
            set_up.first_file(project.file, created, guessed)
            project, proposal = _approval(project, yes, skip=no_approve)
            approved = _holds(project, proposal)
            saved = save(project, "init") if approved else None
            if saved:
                history.saved(SaveReport.of(project, saved))
                _offer_hooks(project, ask=not yes and not call.json)
                if (
                    not yes
                    and not call.json
                    and terminal.ask("Run the check now, to see that it works?", True)
                ):
                    verify(Invocation(project.root, json=False))
                else:
                    next_steps(("tm verify", "run the check now, so a wrong guess shows before it matters"))
        call.report(
            proposal,
            lambda _: None,
            initialized=True,
            approved=approved,
            created=created,
            builds_only=bool(guessed and guessed.builds_only),
            id=saved.point.id if saved else None,
        )


@command("approve")
def approve(call: Invocation, yes: Yes = False) -> int:
    """Show what timemachine.yml would run, and ask for approval."""
    with call.project() as project:
        with redirect_stdout(sys.stderr if call.json else sys.stdout):
            project, proposal = _approval(project, yes, skip=False)
        approved = _holds(project, proposal)
        call.report(proposal, lambda _: None, initialized=True, approved=approved)
    return 0 if approved else 3


def _offer_hooks(project: "Project", ask: bool) -> None:
    from tm.cli.render import agents
    from tm.operations import hooks as install

    installed = {hooks.agent for hooks in install.status(project, project.environ).agents if hooks.installed}
    missing = [name for name in install.present_agents(project.environ) if name not in installed]
    question = f"Add hooks to your settings for {', '.join(missing)}, to save every step automatically?"
    if missing and ask and terminal.ask(question, True):
        agents.installed(install.install(missing, install.USER, None, project.environ))
    elif not installed:
        say("tm hook install saves every step of your agent automatically.")


def _holds(project: "Project", proposal: "Proposal") -> bool:
    return bool(
        not project.why_unapproved and project.approval and project.approval.isolation == proposal.isolation
    )


def _approval(project: "Project", yes: bool, skip: bool) -> tuple["Project", "Proposal"]:
    from tm.cli.render import set_up
    from tm.model.settings import HOST
    from tm.operations import approve as operation

    proposal = operation.propose(project)
    if not proposal.settings.command:
        say("There is no check to approve. tm save works already.")
        next_steps("Set verify.command in timemachine.yml, then run tm init.")
        return project, proposal
    set_up.proposal(proposal)
    question = "Approve running this UNCONFINED?" if proposal.isolation == HOST else "Approve this check?"
    if proposal.approved:
        say("This is approved already.")
    elif not skip and (yes or terminal.ask(question)):
        project = operation.approve(project, proposal)
        say(("Approved", "green"), " for this project on this computer.")
    else:
        say(("Not approved", "yellow"), ", so no check will run.")
        next_steps("tm init" if terminal.interactive() else "tm init --yes, or tm init in a terminal.")
    return project, proposal


@command("status")
def status(call: Invocation) -> int:
    """Say whether the project works, and what to do next."""
    from tm.cli.render import set_up
    from tm.model.errors import ConfigError, NoProjectError
    from tm.operations import hooks as install
    from tm.operations import status as operation

    try:
        with call.project() as project:
            result, hooks = operation.status(project), install.status(project, call.environ)
    except NoProjectError:
        result, hooks = operation.NOT_SET_UP, install.status(None, call.environ)
    call.report(result, lambda _: set_up.status(result, hooks), hooks=hooks)
    return ConfigError.exit_code if result.error else 0
