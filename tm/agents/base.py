"""What an adapter provides. The defaults are the conventions that most agents share."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tm.model.event import END, PROMPT, START, TURN_END, Usage

BEFORE_TOOL, AFTER_TOOL, BATCH_END = "before tool", "after tool", "batch end"
Json = dict[str, Any]


class Signal(NamedTuple):
    """One hook payload, in terms that are the same for every agent."""

    kind: str
    session: str
    key: str = ""
    """The id of the call or turn. It pairs a call's start with its end, and shows up a repeat."""
    text: str = ""
    tool: str = ""
    input: Any = None
    output: Any = None
    failed: bool = False
    subagent: str = ""
    finished: tuple[str, ...] = ()
    """With BATCH_END or a notice, the calls that are over."""
    in_background: bool = False
    still_working: bool = False
    """A turn ended, but a subagent goes on editing."""
    hears: bool = True
    """Whether the agent can be told something in answer."""
    usage: Usage | None = None

    @property
    def only_compacts(self) -> bool:
        """A session also "starts" when its context has been compacted, which may be in mid-turn."""
        return self.kind == START and self.text == "compact"


class Transcript(NamedTuple):
    usage: list[Usage]
    costs: dict[str, float] | None
    """The agent's own figure for each model, where it has one that is up to date. None means no news."""
    failed_calls: list[str]


class Adapter:
    name: str
    program: str
    folder: str
    """Where its settings are, under HOME and under a project."""
    folder_variable = ""
    user_file: str
    project_file: str
    other_files: tuple[str, ...] = ()
    """Other files in a project's `folder` that can hold hooks or switch them off."""
    project_variable = ""
    events: Mapping[str, str]
    read_only: frozenset[str]
    """The tools that change no file. Every other tool is taken to be able to write."""
    needs: str
    """What the agent itself wants approved before it runs hooks."""
    shows_messages = True

    def parse(self, payload: Json) -> Signal | None:
        """Translate a payload. Gives None for an event that tm does not record."""
        kind = self.events.get(text_of(payload, "hook_event_name"))
        if not kind:
            return None
        signal = Signal(
            kind, text_of(payload, "session_id") or "unknown", subagent=text_of(payload, "agent_id")
        )
        if kind == PROMPT:
            return signal._replace(
                text=text_of(payload, "prompt"), key=text_of(payload, "prompt_id", "turn_id", "timestamp")
            )
        if kind == TURN_END:
            # Refusing a stop that a hook has already refused could go on for ever.
            answer = text_of(payload, "last_assistant_message", "prompt_response")
            return signal._replace(text=answer, hears=not payload.get("stop_hook_active"))
        if kind in (START, END):
            return signal._replace(text=text_of(payload, "source", "reason"), hears=kind == START)
        return signal._replace(
            key=text_of(payload, "tool_use_id"),
            tool=text_of(payload, "tool_name"),
            input=payload.get("tool_input"),
            output=payload.get("tool_response"),
        )

    def folders(self, payload: Json, environ: Mapping[str, str]) -> list[str]:
        """List the folders where the project may be, the likeliest first."""
        return [environ.get(self.project_variable, ""), text_of(payload, "cwd")]

    def edited_folder(self, payload: Json) -> str:
        """Give the folder of the file that a tool call names, or nothing."""
        return os.path.dirname(text_of(payload.get("tool_input"), "file_path"))

    def answer(self, payload: Json, signal: Signal, for_agent: str, for_user: str) -> Json:
        """Build the hook's reply, which carries words for the agent and for the user."""
        answer: Json = {"systemMessage": for_user} if for_user else {}
        if for_agent and signal.kind == TURN_END:
            answer |= {"decision": "block", "reason": for_agent}
        elif for_agent:
            answer["hookSpecificOutput"] = {
                "hookEventName": payload["hook_event_name"],
                "additionalContext": for_agent,
            }
        return answer

    def entry(self, kind: str, command: str, seconds: int) -> Json:
        """Give the entry that runs `command`, for an event's list in the agent's settings."""
        return {"hooks": [{"type": "command", "command": command, "timeout": seconds}]}

    def empty_settings(self) -> Json:
        return {}

    def transcript(self, path: str, offsets: dict[str, int]) -> Transcript:
        """Read token usage, costs and failed calls from the agent's own transcript.

        Each of its files is read from its place in `offsets`, which is moved on.
        """
        return Transcript([], {}, [])


def text_of(record: Any, *names: str) -> str:
    """Give the first of these fields that holds text, or nothing."""
    values = (record.get(name) for name in names) if isinstance(record, dict) else ()
    return next((value for value in values if isinstance(value, str) and value), "")


def part(record: Any, *names: str) -> Json:
    """Follow the names into nested objects. Gives {} where one is missing, as transcript formats change."""
    for name in names:
        record = record.get(name) if isinstance(record, dict) else None
    return record if isinstance(record, dict) else {}


def number(record: Json, name: str) -> int:
    value = record.get(name)
    return value if isinstance(value, int) and 0 <= value < 1 << 50 else 0


def records(path: str, offsets: dict[str, int], *clues: bytes) -> Iterator[Json]:
    """Parse the lines of a JSONL file that contain one of `clues`, skipping any that is half written."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        file.seek(offsets.setdefault(path, 0))
        for line in file:
            if line.endswith(b"\n"):
                offsets[path] += len(line)
            if any(clue in line for clue in clues):
                try:
                    yield part(json.loads(line))
                except ValueError:
                    continue


def moment(record: Json) -> float:
    from datetime import datetime

    try:
        return datetime.fromisoformat(text_of(record, "timestamp")).timestamp()
    except ValueError:
        return 0
