"""The answers of bisect and rescue."""

from tm.cli.render import changes, runs
from tm.cli.terminal import name, next_steps, say, verdict
from tm.model.run import Verdict
from tm.model.text import listed, when
from tm.operations.searching.bisect import Bisected
from tm.operations.searching.rescue import Rescued

_PATCH_LINES = 80


def bisected(result: Bisected) -> None:
    run = result.run
    if not result.diff or not run:
        say(("Inconclusive. ", "yellow"), result.reason)
        if run and run.verdict != Verdict.PASS:
            runs.whole(run)
        if run and run.flaky:
            next_steps(("tm bisect --runs 5", "repeat each check"))
        elif run and run.verdict != Verdict.PASS:
            next_steps(run.next)
        return
    if result.first_bad and result.cause and result.time:
        say((result.first_bad, "bold"), f" broke it ({when(result.time)}); {result.last_good} still works.")
        say("  cause: ", result.cause.summary.replace("\n", "\n         "))
    else:
        say(
            "The break is in one of ",
            (listed(result.candidates, 12), "bold"),
            f"; {result.last_good} still works.",
        )
        say(
            f"  {run.id} is the first known to fail this way; the others failed "
            "in another, or could not be tested."
        )
    runs.whole(run)
    changes.summary(result.diff)
    changes.patch(result.diff.patch, _PATCH_LINES)
    if run.custom:
        next_steps("tm rescue, with the same --command and --overlay, undoes only what broke.")
    elif result.older_bug:
        next_steps(f"Only tests changed. If they have found an older bug: {name(result.older_bug)}")
    else:
        next_steps(
            ("tm rescue", "undo only what broke, keep the rest"),
            (f"tm diff {runs.short(result.diff.a)} {runs.short(result.diff.b)}", "see the whole change"),
        )


def rescued(result: Rescued, same_again: str) -> None:
    if not result.reverted or not result.kept or not result.run:
        say(*((verdict(result.verdict), "  ") if result.verdict == Verdict.BLOCKED else ()), result.reason)
        if result.next:
            next_steps(result.next)
        return
    changes.patch(result.patch, None if len(result.reverted) < 20 else 400)
    say(result.reason)
    for hunk in result.reverted[:20]:
        say(f"  {name(hunk.path)}", f":{hunk.line}" if hunk.line else f" ({hunk.kind})")
    say(result.kept_in_words)
    runs.whole(result.run)
    if result.restore:
        changes.restored(result.restore)
    else:
        next_steps((f"{same_again} --apply", "make the folder so (tm undo reverses it)"))
