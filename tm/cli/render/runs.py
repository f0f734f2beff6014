"""Runs, and the search for a good version."""

import shutil
from typing import TYPE_CHECKING, TextIO

from tm.cli.terminal import Part, name, next_steps, say, verdict
from tm.model.run import Verdict, VerdictCause
from tm.model.run_view import RunView
from tm.model.settings import HOST
from tm.model.text import count, listed, one_line, when
from tm.verify.log import last_lines

if TYPE_CHECKING:
    from tm.operations.searching.find_good import FoundGood
    from tm.operations.verify import Verified


def conditions(isolation: str | None, network: str | None) -> str:
    return f"{'host, UNCONFINED' if isolation == HOST else isolation}, network {network}"


def short(ref: str) -> str:
    return ref.removeprefix("sp-")


def line(run: RunView, file: TextIO | None = None) -> None:
    labels = {"setup reused": run.setup, "one-off check": run.custom, "UNCONFINED": run.isolation == HOST}
    remarks = "".join(f" [{label}]" for label, applies in labels.items() if applies)
    took = "reused" if run.reused else f"{run.seconds:.1f} s"
    detail = listed(list(run.failing_tests), 1) or ("" if run.verdict == Verdict.PASS else run.reason)
    room = shutil.get_terminal_size((100, 0)).columns - len(remarks) - 18 - max(len(run.verdict) - 5, 0)
    words = one_line(f"{run.id}: {detail}".removesuffix(": "), max(room, 30))
    say("  ", verdict(run.verdict, 5), (f" {took:>7}  ", "dim"), words, (remarks, "dim"), file=file)


def evidence(run: RunView) -> None:
    """The failing tests, or else the end of the log."""
    for test in run.failing_tests[:10]:
        say("  ", ("failed ", "red"), test)
    if len(run.failing_tests) > 10:
        say(f"  and {len(run.failing_tests) - 10} more")
    if not run.failing_tests and run.cause not in (
        VerdictCause.PASSED,
        VerdictCause.BLOCKED,
        VerdictCause.GAP,
        VerdictCause.DAMAGED,
    ):
        for text in last_lines(run.log, 16)[:-1]:
            say(("  | ", "dim"), text)
    if run.log:
        say((f"  log: {run.log}", "dim"))


def whole(run: RunView) -> None:
    how: Part = ""
    if run.isolation:
        custom = ", not the project's own check" * run.custom
        how = f"  ({conditions(run.isolation, run.network)}, {run.seconds:.1f} s{custom})", "dim"
    say(f"{run.id}  ", verdict(run.verdict), f"  {run.reason}", how)
    weakened(run)
    if run.flaky:
        say(("  Flaky: ", "yellow"), "the same files have both passed and failed.")
    evidence(run)


def weakened(run: RunView) -> None:
    if run.weakened_tests:
        say(("  But the tests changed on the way to this PASS:", "yellow"))
        for change in run.weakened_tests[:10]:
            say("    ", name(change))
    if run.recheck:
        say("  Against the earlier tests: ", (name(run.recheck), "bold"))


def verified(result: "Verified") -> None:
    if not result.runs:
        say("This shard has no save points.")
        return
    worst = next(run for run in result.runs if run.verdict == result.verdict)
    if len(result.runs) > 1:
        for run in result.runs:
            if run.weakened_tests:
                whole(run)
        passed = sum(run.verdict == Verdict.PASS for run in result.runs)
        say(f"{passed} of {count(len(result.runs), 'version')} passed.")
    if len(result.runs) == 1 or worst.verdict != Verdict.PASS:
        whole(worst)
        next_steps(worst.next)


def described(time: float | None, description: str) -> str:
    words = f', "{one_line(description, 60)}"' if description else ""
    return f" ({when(time)}{words})" if time else ""


def found_good(result: "FoundGood") -> None:
    last = result.tried[-1]
    if last.verdict == Verdict.BLOCKED:
        whole(last)
        next_steps(last.next)
        return
    if result.untested:
        say(
            "Could not be tested: ", listed([f"{run.id} ({run.verdict})" for run in result.untested], 12), "."
        )
    if not result.found:
        say(f"No version passes; {count(len(result.tried), 'version')} tried.")
        whole(result.tried[0])
        next_steps(f"Likely cause: {result.likely_cause}")
        return
    certainty = "known to work" if result.untested else "that works"
    say(
        (result.found, "bold"),
        f" is the newest version {certainty}{described(result.time, result.description)}.",
    )
    weakened(last)
    if len(result.tried) == 1:
        say("It is the first that was tried, so there is nothing to undo.")
    elif last.custom:
        next_steps((f"tm diff {short(result.found)}", "see what changed since"))
    else:
        next_steps(
            ("tm rescue", "undo only what broke, keep the rest"),
            (f"tm goto {short(result.found)}", "put this folder back (tm undo reverses it)"),
        )
