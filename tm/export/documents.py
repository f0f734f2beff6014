"""A replay as plain text, Markdown or JSON."""

import json
import textwrap

from tm import wording
from tm.export.markdown_text import block, code
from tm.model.event import DONE, FAILED, PROMPT, TOOL, TURN_END
from tm.model.results import to_json
from tm.model.text import count, dollars, listed, one_line
from tm.operations.sharing.mask import ShownFile
from tm.operations.sharing.replay import Replay, Scene

_PULL_REQUEST = 60_000
"""The most characters to write for a pull request. GitHub takes 65,536."""


def as_json(replay: Replay) -> str:
    return json.dumps(to_json(replay), indent=1) + "\n"


def as_text(replay: Replay) -> str:
    lines = [replay.title, replay.summary]
    for scene in replay.steps:
        title = f"prompt: {scene.title}" if scene.kind == PROMPT else scene.title
        notes = [
            "" if scene.state == DONE else scene.state,
            *((scene.save_point, scene.verdict) if scene.save_point else ()),
        ]
        notes += [scene.mark, dollars(scene.cost_usd) if scene.cost_usd else ""]
        remarks = ", ".join(note for note in notes if note and note != scene.id)
        lines += ["", f"{scene.id}  {title}".replace("\n", "\n    ") + (f"  [{remarks}]" if remarks else "")]
        body = [f"failed {test}" for test in scene.failing_tests]
        body += [f"but the tests changed: {change}" for change in scene.weakened_tests]
        body += [f"{file.title} ({file.status})\n{file.patch}".rstrip() for file in scene.files]
        body += [f"this turn: {file.title} +{file.added} -{file.removed}" for file in scene.turn_files]
        if scene.output and not scene.files:
            body.append(f"output:\n{scene.output}")
        lines += [textwrap.indent(text, "    ") for text in body]
    return "\n".join(lines) + "\n"


def as_markdown(replay: Replay) -> str:
    """Write the breaks, the steps and then the patches. A masked replay is cut to fit a pull request."""
    head = [f"## {code(replay.title)}", replay.summary[:1].upper() + replay.summary[1:] + "."]
    if replay.tokens.input is not None:
        head.append(f"Tokens: {wording.tokens(replay.tokens)}.")
    pieces = [
        *(piece for scene in replay.steps if scene.mark for piece in _turning_point(scene)),
        *_steps(replay),
        *(_folded(scene) for scene in replay.steps if scene.files and not scene.mark),
    ]
    size = sum(map(len, head))
    for piece in pieces:
        if replay.masked and (size := size + len(piece) + 2) > _PULL_REQUEST:
            head.append("The rest is left out, to fit a pull request. The HTML export has all of it.")
            break
        head.append(piece)
    return "\n\n".join(head) + "\n"


def _patch(scene: Scene, most: int | None = None) -> str:
    shown = [f"# {file.title} ({file.status})\n{file.patch}" for file in scene.files[:most]]
    if more := len(scene.files) - len(shown):
        shown.append(f"# and {count(more, 'more file')}")
    return block("\n".join(shown), "diff")


def _turning_point(scene: Scene) -> list[str]:
    failing = (
        f" Failing: {listed([code(one_line(test, 200)) for test in scene.failing_tests])}."
        if scene.failing_tests
        else ""
    )
    sentence = (
        f"{code(one_line(scene.title, 200))} made {scene.save_point}: "
        f"**{scene.verdict or 'not checked'}**.{failing}"
    )
    if scene.weakened_tests:
        sentence += f" **But the tests changed:** {listed(list(map(code, scene.weakened_tests)))}."
    return [f"### {scene.id}: {scene.mark}", sentence, _patch(scene, 5)]


def _folded(scene: Scene) -> str:
    return f"<details><summary>The change of {scene.id}</summary>\n\n{_patch(scene)}\n\n</details>"


def _counted(files: list[ShownFile], most: int) -> str:
    return listed([f"{code(one_line(file.title))} +{file.added} -{file.removed}" for file in files], most)


def _steps(replay: Replay) -> list[str]:
    """Write, for each prompt, a table of the steps that changed a file or failed."""
    pieces, rows, quiet = ["### Steps"], list[str](), 0
    for scene in [*replay.steps, None]:
        if rows and (len(rows) == 100 or not scene or scene.kind in (PROMPT, TURN_END)):
            pieces.append("\n".join(["| Step | What | Files | Verdict |", "|---|---|---|---|", *rows]))
            rows = []
        if quiet and (not scene or scene.kind in (PROMPT, TURN_END)):
            pieces.append(f"And {count(quiet, 'call')} that changed nothing.")
            quiet = 0
        if not scene:
            break
        if scene.kind == PROMPT:
            cost = f", {dollars(scene.cost_usd, replay.cost_estimated)}" if scene.cost_usd else ""
            pieces += [f"**Prompt** ({scene.id}{cost})", block(scene.title)]
            if scene.turn_files:
                pieces.append(f"This turn changed {_counted(scene.turn_files, 8)}.")
        elif scene.save_point or scene.state == FAILED:
            files = _counted(scene.files, 3)
            verdict = (
                f"{scene.save_point} **{scene.verdict}**"
                if scene.verdict
                else f"{scene.save_point} not checked"
            )
            what = code(one_line(scene.title))
            if scene.state == FAILED:
                what += " (failed)"
            rows.append(f"| {scene.id} | {what} | {files} | {verdict if scene.save_point else ''} |")
        else:
            quiet += scene.kind == TOOL
    return pieces
