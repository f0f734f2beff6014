"""Hooks, sessions and statistics."""

from typing import TYPE_CHECKING

from tm.cli.terminal import name, next_steps, say, verdict
from tm.model.event import DONE, PROMPT
from tm.model.text import count, dollars, duration, listed, one_line, when

if TYPE_CHECKING:
    from tm.operations.hooks import AgentHooks, Edits, HookStatus
    from tm.operations.sessions import Detailed, Sessions
    from tm.operations.stats import Stats
    from tm.sessions.costs import Tokens


def installed(result: "Edits") -> None:
    for edit in result.hooks:
        say(f"{edit.agent}: {'installed in' if edit.changed else 'already in'} {edit.path}")
        say(f"  {edit.needs}")
    say("They do nothing in a project whose check you have not approved.")
    next_steps(("tm hook status", "after your next prompt, to see that they fire"))


def uninstalled(result: "Edits") -> None:
    removed = [edit for edit in result.hooks if edit.changed]
    for edit in removed:
        say(f"{edit.agent}: removed from {edit.path}")
    if not removed:
        say("No hooks of tm's were installed.")


def firing(hooks: "AgentHooks") -> str:
    seen = f"seen firing here ({when(hooks.last_seen)})" if hooks.last_seen else "not yet seen firing here"
    return (
        f"installed, {seen}"
        if hooks.installed
        else f"not installed, but {seen}"
        if hooks.last_seen
        else "not installed"
    )


def hook_status(result: "HookStatus") -> None:
    for hooks in result.agents:
        say(f"{hooks.agent:<12} {firing(hooks)}")
        for line in filter(None, (*hooks.files, hooks.needs)):
            say((f"{'':<13}{line}", "dim"))
    troubles(result)
    if not any(hooks.installed for hooks in result.agents):
        next_steps("tm hook install")


def troubles(result: "HookStatus") -> None:
    for line in (*result.problems, *result.news):
        say(("Note: ", "yellow"), line)


def sessions(result: "Sessions") -> None:
    for each in result.sessions:
        counts = f"{count(each.prompts, 'prompt')}, {count(each.tool_calls, 'call')}"
        prompt = one_line(each.first_prompt or "", 60)
        say(f"{each.number:>3}  {when(each.started)}  {each.agent:<11}  {counts:<22}  {prompt}")
    if not result.sessions:
        say("There is no recorded agent session here.")
        next_steps(("tm hook status", "see whether your agent is being recorded"))


def session(result: "Detailed") -> None:
    from tm.sessions.story import heading

    head = result.session
    say((f"Session {head.number}", "bold"), f"  {head.agent}  {when(head.started)}  {one_line(head.id)}")
    for line in result.events:
        marks = [line.state] * (line.state not in (None, DONE)) + ["subagent"] * bool(line.subagent)
        marks += ["overlapping"] * line.overlapping
        title = heading(line.kind, line.title)
        say(
            f"  {line.id:<7} {line.made or '':<7} ",
            verdict(line.verdict, 5) if line.made else " " * 5,
            " ",
            (one_line(title, 90), "bold" if line.kind == PROMPT else ""),
            (f"  [{', '.join(map(str, marks))}]" if marks else "", "yellow"),
        )
    next_steps(("tm goto ev-N", "the folder just before that event"))


def _tokens(tokens: "Tokens") -> str:
    if tokens.input is None:
        return "unknown"
    return (
        f"{tokens.input:,} input, {tokens.output:,} output, {tokens.cache_read:,} "
        f"cache read, {tokens.cache_write:,} cache write"
    )


def stats(result: "Stats") -> None:
    say(
        (f"Session {result.session}", "bold"),
        f"  {result.agent}  {when(result.started)}, {duration(result.seconds)}",
    )
    by_tool = ", ".join(f"{tool} {number}" for tool, number in result.tool_calls.items())
    rows = [
        ("prompts", str(result.prompts)),
        ("calls", f"{len(result.calls)}  ({by_tool})" if by_tool else "0"),
        ("worth", f"{result.productive} productive, {result.wasted} wasted, {result.neutral} neutral"),
        ("files", f"{len(result.files_touched)}  {listed(list(map(name, result.files_touched)))}"),
        (
            "breaks",
            f"{result.breaks}, broken for {duration(result.seconds_broken)}"
            if result.breaks
            else "none seen",
        ),
        ("tokens", _tokens(result.tokens)),
        ("cost", dollars(result.cost_usd, result.cost_estimated)),
        *(("", f"{m.model}: {dollars(m.cost_usd, m.estimated)}; {_tokens(m.tokens)}") for m in result.models),
    ]
    for label, value in rows:
        say((f"  {label:<8} ", "dim"), value)
    for call in [call for call in result.calls if call.worth == "wasted"][:10]:
        say(("  wasted   ", "dim"), f"{call.event} {call.tool}: {one_line(call.command, 50)} ({call.why})")
