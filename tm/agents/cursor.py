"""Cursor, as its documentation describes it. This has not been run against the real program."""

import time
from collections.abc import Mapping
from types import MappingProxyType

from tm.agents.base import AFTER_TOOL, BEFORE_TOOL, Adapter, Json, Signal, number, text_of
from tm.model.event import END, PROMPT, START, TURN_END, Usage


class Cursor(Adapter):
    name = program = "cursor"
    folder = ".cursor"
    user_file = project_file = "hooks.json"
    events = MappingProxyType(
        {
            "sessionStart": START,
            "beforeSubmitPrompt": PROMPT,
            "preToolUse": BEFORE_TOOL,
            "postToolUse": AFTER_TOOL,
            "postToolUseFailure": AFTER_TOOL,
            "stop": TURN_END,
            "sessionEnd": END,
        }
    )
    read_only = frozenset({"Read", "Grep", "Glob", "List", "WebSearch", "WebFetch", "Task"})
    needs = "Cursor runs hooks only in a trusted workspace."
    shows_messages = False

    def parse(self, payload: Json) -> Signal | None:
        if not (signal := super().parse(payload)):
            return None
        turn = text_of(payload, "generation_id")
        signal = signal._replace(session=text_of(payload, "conversation_id") or signal.session)
        if signal.kind in (PROMPT, BEFORE_TOOL):
            return signal._replace(key=turn if signal.kind == PROMPT else signal.key, hears=False)
        if signal.kind == AFTER_TOOL:
            failed = payload["hook_event_name"] == "postToolUseFailure"
            return signal._replace(
                output=payload.get("error_message" if failed else "tool_output"), failed=failed
            )
        if signal.kind == TURN_END:
            names = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"
            counts = [number(payload, name) for name in names]
            stopped = payload.get("status", "completed") != "completed"
            return signal._replace(
                hears=not stopped and not payload.get("loop_count"),
                failed=stopped,
                usage=Usage(turn, text_of(payload, "model"), time.time(), *counts) if any(counts) else None,
            )
        return signal

    def folders(self, payload: Json, environ: Mapping[str, str]) -> list[str]:
        return [*map(str, payload.get("workspace_roots") or ()), text_of(payload, "cwd")]

    def answer(self, payload: Json, signal: Signal, for_agent: str, for_user: str) -> Json:
        return (
            {"followup_message" if signal.kind == TURN_END else "additional_context": for_agent}
            if for_agent
            else {}
        )

    def entry(self, kind: str, command: str, seconds: int) -> Json:
        return {"command": command, "timeout": seconds}

    def empty_settings(self) -> Json:
        return {"version": 1}


ADAPTER = Cursor()
