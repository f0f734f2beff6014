"""`tm init`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli import terminal
from tm.cli.app import Invocation, Yes, command
from tm.cli.commands.approve import ask_approval
from tm.cli.render.hooks import installed
from tm.cli.render.saves import saved
from tm.cli.terminal import next_steps, say
from tm.model.text import listed

if TYPE_CHECKING:
    from tm.operations.init import FirstFile, Initialised


@command("init")
def init(
    call: Invocation,
    yes: Yes = False,
    no_approve: Annotated[
        bool, typer.Option("--no-approve", help="Set up saving, but approve no check.")
    ] = False,
) -> None:
    """Guess the project's check, show it, and ask for approval.

    Keeps a timemachine.yml that exists. Run it again after changing that file.
    """
    from tm.operations import init as operation

    root = operation.root_for_init(call.directory, call.environ)
    with call.project(root) as project, call.prose_aside():
        may_ask = not yes and not call.json
        secret_files = operation.secret_files_to_offer(project)
        asks = bool(secret_files) and may_ask and terminal.interactive()
        question = f"Keep local backups of secret files too ({listed(secret_files, 3)})?"
        first_file = operation.write_first_file(project, back_up_secrets=asks and terminal.ask(question))
        _render_first_file(first_file)
        if secret_files and not asks:
            say("Secret files are not backed up. To change that, set capture.backup to all and run tm init.")
        decision = ask_approval(project.reloaded(), yes, show_only=no_approve)
        result = operation.finish(decision)
        saved(result.saved)
        _offer_hooks(call, result, may_ask and not no_approve)
        if decision.approved:
            _offer_check(root, may_ask)
    call.report(
        decision.proposal,
        lambda _: None,
        initialized=True,
        approved=decision.approved,
        created=first_file.created,
        builds_only=first_file.builds_only,
        id=result.saved.id,
    )


def _render_first_file(file: "FirstFile") -> None:
    if not file.created:
        say(f"Keeping {file.path}.")
    elif not file.guess:
        say(f"Wrote {file.path}, but found no way to test or build this project.")
    else:
        say(f"Wrote {file.path} with a guess for {file.guess.stack}.")
        if file.builds_only:
            say('No tests were found, so PASS will mean only "it builds".')


def _offer_hooks(call: Invocation, result: "Initialised", may_ask: bool) -> None:
    from tm.agents.settings import USER
    from tm.operations.hook_install import install

    missing = result.agents_without_hooks
    question = f"Add hooks to your settings for {', '.join(missing)}, to save every step automatically?"
    if missing and may_ask and terminal.ask(question, True):
        installed(install(missing, USER, call.directory, call.environ))
    elif not result.has_hooks:
        say("tm hook install saves every step of your agent automatically.")


def _offer_check(root: str, may_ask: bool) -> None:
    if may_ask and terminal.ask("Run the check now, to see that it works?", True):
        from tm.cli.commands.verify import verify

        verify(Invocation(root, json=False))
    else:
        next_steps(("tm verify", "run the check now, so a wrong guess shows before it matters"))
