"""Codex CLI."""

from types import MappingProxyType

from tm.agents.base import (
    AFTER_TOOL,
    BEFORE_TOOL,
    Adapter,
    Json,
    Transcript,
    moment,
    number,
    part,
    records,
    text_of,
)
from tm.model.event import END, PROMPT, START, TURN_END, Usage

_LONGEST_END_HOOK = 3


class Codex(Adapter):
    name = program = "codex"
    folder = ".codex"
    folder_variable = "CODEX_HOME"
    user_file = project_file = "hooks.json"
    other_files = ("config.toml",)
    events = MappingProxyType(
        {
            "SessionStart": START,
            "UserPromptSubmit": PROMPT,
            "PreToolUse": BEFORE_TOOL,
            "PostToolUse": AFTER_TOOL,
            "Stop": TURN_END,
            "SessionEnd": END,
        }
    )
    read_only = frozenset({"read_file", "list_dir", "grep_files", "view_image", "web_search", "update_plan"})
    needs = "Codex skips hooks until you trust the project and approve each of them in /hooks."

    def entry(self, kind: str, command: str, seconds: int) -> Json:
        return super().entry(kind, command, _LONGEST_END_HOOK if kind == END else seconds)

    def transcript(self, path: str, offsets: dict[str, int]) -> Transcript:
        usage, failed = {}, []
        for line in records(path, offsets, b"token_usage_record", b'"exit_code"'):
            body, counts, item = (
                part(line, "payload"),
                part(line, "payload", "usage"),
                part(line, "payload", "item"),
            )
            if line.get("type") == "token_usage_record":
                read, written = (
                    number(counts, "cached_input_tokens"),
                    number(counts, "cache_write_input_tokens"),
                )
                fresh, message = (
                    max(number(counts, "input_tokens") - read - written, 0),
                    text_of(body, "response_id"),
                )
                usage[message] = Usage(
                    message,
                    text_of(body, "model"),
                    moment(line),
                    fresh,
                    number(counts, "output_tokens"),
                    read,
                    written,
                )
            elif item.get("exit_code"):  # The hook's payload does not say that a command failed.
                failed.append(text_of(item, "id"))
        return Transcript(list(usage.values()), {}, failed)


ADAPTER = Codex()
