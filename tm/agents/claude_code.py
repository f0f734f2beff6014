"""Claude Code."""

from types import MappingProxyType

from tm.agents.base import (
    AFTER_TOOL,
    BATCH_END,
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
from tm.model.event import END, NOTICE, PROMPT, START, TURN_END, Usage


class ClaudeCode(Adapter):
    name = "claude-code"
    program = "claude"
    folder = ".claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    user_file = "settings.json"
    project_file = "settings.local.json"
    other_files = ("settings.json",)
    project_variable = "CLAUDE_PROJECT_DIR"
    events = MappingProxyType(
        {
            "SessionStart": START,
            "UserPromptSubmit": PROMPT,
            "PreToolUse": BEFORE_TOOL,
            "PostToolUse": AFTER_TOOL,
            "PostToolUseFailure": AFTER_TOOL,
            "PostToolBatch": BATCH_END,
            "Stop": TURN_END,
            "StopFailure": TURN_END,
            "SessionEnd": END,
        }
    )
    # A subagent's own calls come through the hooks, so starting one writes nothing.
    read_only = frozenset(
        {
            *("Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch"),
            *("Agent", "Task", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
            *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode"),
        }
    )
    needs = "Claude Code runs hooks once you have trusted the folder; start a new session."

    def parse(self, payload: Json) -> Signal | None:
        if not (signal := super().parse(payload)):
            return None
        match payload["hook_event_name"]:
            case "UserPromptSubmit" if signal.text.startswith("<task-notification>"):
                call = signal.text.partition("<tool-use-id>")[2].partition("<")[0]
                return signal._replace(kind=NOTICE, finished=(call,))
            case "PostToolUse" if signal.tool == "Bash":
                return signal._replace(in_background=bool(part(signal.input).get("run_in_background")))
            case "PostToolUseFailure":
                return signal._replace(failed=True, output=payload.get("error"))
            case "PostToolBatch":
                return signal._replace(
                    finished=tuple(text_of(c, "tool_use_id") for c in payload.get("tool_calls") or ())
                )
            case "StopFailure":
                return signal._replace(hears=False, failed=True)
            case "Stop":
                tasks = payload.get("background_tasks") or ()
                return signal._replace(
                    still_working=any(text_of(task, "type") == "subagent" for task in tasks)
                )
        return signal

    def transcript(self, path: str, offsets: dict[str, int]) -> Transcript:
        import glob

        usage: dict[str, Usage] = {}
        costs: dict[str, float] | None = None
        subagents = glob.glob(f"{glob.escape(path.removesuffix('.jsonl'))}/subagents/*.jsonl")
        clues = b'"usage"', b"cost-state"
        lines = ((file, line) for file in (*subagents, path) for line in records(file, offsets, *clues))
        for file, line in lines:
            message, counts = part(line, "message"), part(line, "message", "usage")
            if line.get("type") == "cost-state" and not line.get("hasUnknownModelCost"):
                figures = {
                    model: part(body).get("costUSD") for model, body in part(line, "modelUsage").items()
                }
                costs = {
                    model: cost for model, cost in figures.items() if isinstance(cost, int | float) and cost
                }
            elif line.get("type") == "assistant" and counts and message.get("model") != "<synthetic>":
                names = (
                    "input_tokens",
                    "output_tokens",
                    "cache_read_input_tokens",
                    "cache_creation_input_tokens",
                )
                new = Usage(
                    text_of(message, "id"),
                    text_of(message, "model"),
                    moment(line),
                    *(number(counts, n) for n in names),
                )
                # A message has a line for each block, and its output may grow from one to the next.
                usage[new.message] = max(usage.get(new.message, new), new, key=lambda each: each.output)
                costs = {} if file == path else costs
        return Transcript(list(usage.values()), costs, [])


ADAPTER = ClaudeCode()
