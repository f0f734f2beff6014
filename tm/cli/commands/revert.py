"""`tm revert`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from tm.cli.app import Invocation, command, complete_ref
from tm.cli.checking import ApproveHash, CheckCommand, CheckFlags, checking
from tm.cli.render.changes import grouped, patch
from tm.cli.render.restores import restored
from tm.cli.render.runs import whole
from tm.cli.terminal import name, next_steps, say
from tm.model.text import listed, one_line

if TYPE_CHECKING:
    from tm.operations.reverting.revert import NamedStep, Reversion

_MOST_LINES = 400
_MOST_CONFLICTS = 20


@command("revert", refs=True)
def revert(
    call: Invocation,
    refs: Annotated[list[str], typer.Argument(metavar="REF...", autocompletion=complete_ref)],
    apply: Annotated[
        bool, typer.Option("--apply", help="Change the folder too; tm undo reverses it.")
    ] = False,
    with_later: Annotated[
        bool, typer.Option("--with-later", help="Also undo the later steps that conflict.")
    ] = False,
    no_check: Annotated[bool, typer.Option("--no-check", help="Do not run the check on the result.")] = False,
    check_command: CheckCommand = None,
    approve_hash: ApproveHash = None,
) -> int:
    """Undo a prompt, a tool call, a save point or a commit, and keep all later work.

    Shows the patch and, if there is a check, what would regress.

    \b
    Examples: tm revert ev-6
              tm revert 12 git:HEAD~2 --apply
    """
    from tm.operations.reverting import revert as operation

    with checking(call, CheckFlags(command=check_command, approve_hash=approve_hash)) as (project, options):
        result = operation.revert(project, options, refs, with_later=with_later, check=not no_check)
        if apply:
            result = operation.apply(project, result)
    # `latest` and the latest session may both have moved on by the time that the command is repeated.
    words = [step.id for step in result.steps]
    if session := next((step.session for step in result.steps if step.session), None):
        words += ["--session", str(session)]
    words += [word for word, given in (("--with-later", with_later), ("--no-check", no_check)) if given]
    words += ["--command", check_command] if check_command else []
    call.report(result, lambda _: _render(result, shlex.join(["tm", "revert", *words])))
    return result.exit_code


def _render(result: "Reversion", same_again: str) -> None:
    if result.conflicts:
        _conflicts(result, same_again)
        return
    patch(result.patch, _MOST_LINES)
    say(result.reason)
    _steps(result.steps, result)
    if result.later:
        say("These later steps conflicted, and go too:")
        _steps(result.later, result)
    grouped("Not undone", result.left_alone, 8)
    for note in result.notes:
        say((note, "yellow"))
    if result.run:
        whole(result.run)
    if result.worse:
        say(("The check does worse without these changes than with them.", "red"))
    if result.restore:
        restored(result.restore)
    elif result.id:
        next_steps((f"{same_again} --apply", "make the folder so (tm undo reverses it)"))


def _conflicts(result: "Reversion", same_again: str) -> None:
    say(result.reason)
    for path, later in result.conflicts[:_MOST_CONFLICTS]:
        say(f"  {name(path)}", f": in conflict with {listed([step.id for step in later])}" if later else "")
    if len(result.conflicts) > _MOST_CONFLICTS:
        say(f"  and {len(result.conflicts) - _MOST_CONFLICTS:,} more files")
    if result.later:
        say("These would have to go too:")
        _steps(result.later, result)
        next_steps((f"{same_again} --with-later", "see the result without them"))
    else:
        next_steps("Undoing later steps would not end the conflict. tm diff shows what to edit by hand.")


def _steps(steps: "list[NamedStep]", result: "Reversion") -> None:
    several = len({step.session for step in (*result.steps, *result.later) if step.session}) > 1
    for step in steps:
        where = f" of session {step.session}" if several and step.session else ""
        title = f'"{one_line(step.title)}"' if step.kind == "turn" else one_line(step.title)
        say(f"  {step.id}{where}  ", (step.kind, "dim"), f"  {title}".rstrip())
