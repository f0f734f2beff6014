"""Gemini CLI."""

import re
from types import MappingProxyType

from tm.agents.base import (
    AFTER_TOOL,
    BEFORE_TOOL,
    Adapter,
    Json,
    Signal,
    Transcript,
    moment,
    number,
    part,
    records,
    text_of,
)
from tm.model.event import END, PROMPT, START, TURN_END, Usage


class Gemini(Adapter):
    name = program = "gemini"
    folder = ".gemini"
    user_file = project_file = "settings.json"
    project_variable = "GEMINI_PROJECT_DIR"
    events = MappingProxyType(
        {
            "SessionStart": START,
            "BeforeAgent": PROMPT,
            "BeforeTool": BEFORE_TOOL,
            "AfterTool": AFTER_TOOL,
            "AfterAgent": TURN_END,
            "SessionEnd": END,
        }
    )
    read_only = frozenset(
        {
            *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"),
            *("web_fetch", "google_web_search", "write_todos", "ask_user"),
        }
    )
    needs = "Gemini CLI runs hooks only in a folder that you have trusted."

    def parse(self, payload: Json) -> Signal | None:
        signal = super().parse(payload)
        if signal and signal.kind == PROMPT:
            return signal._replace(
                text=re.sub(r"(?s)\A(<hook_context>.*?</hook_context>\s*)+", "", signal.text)
            )
        if signal and signal.kind == BEFORE_TOOL:
            return signal._replace(hears=False)
        if signal and signal.kind == AFTER_TOOL:
            result = part(signal.output)
            exited = signal.tool == "run_shell_command" and re.search(
                r"(?m)^Exit Code: [1-9]", text_of(result, "llmContent")
            )
            return signal._replace(
                output=result.get("llmContent"), failed=bool(result.get("error") or exited)
            )
        return signal

    def entry(self, kind: str, command: str, seconds: int) -> Json:
        return super().entry(kind, command, seconds * 1000)

    def transcript(self, path: str, offsets: dict[str, int]) -> Transcript:
        usage = {}
        for line in records(path, offsets, b'"tokens"'):
            if line.get("type") == "gemini" and (counts := part(line, "tokens")):
                cached, message = number(counts, "cached"), text_of(line, "id")
                fresh = max(number(counts, "input") - cached, 0) + number(counts, "tool")
                output = number(counts, "output") + number(counts, "thoughts")
                usage[message] = Usage(
                    message, text_of(line, "model"), moment(line), fresh, output, cached, 0
                )
        return Transcript(list(usage.values()), {}, [])


ADAPTER = Gemini()
