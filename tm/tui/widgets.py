"""The strip, the timeline and the pane. Each draws only the lines in view, however long the session."""

import time
from collections.abc import Callable
from itertools import zip_longest
from typing import ClassVar

from rich.cells import chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.geometry import Region, Size
from textual.message import Message
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from tm.model.event import DONE, PROMPT
from tm.model.run import Verdict
from tm.model.text import count, dollars, inert, one_line
from tm.sessions.story import Step, heading
from tm.tui.lines import Line, style_of

_SIGNS = {None: "·", Verdict.PASS: "✓", Verdict.FAIL: "✗"}


class Picked(Message):
    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position


def _drawn(widget: Widget, parts: list[Line], width: int) -> Strip:
    base = widget.rich_style
    return Strip(
        [Segment(text, base + Style.parse(style or "none")) for text, style in parts]
    ).adjust_cell_length(width, base)


class VerdictStrip(Widget):
    """The whole session in one line, with a pointer beneath it."""

    ALLOW_SELECT = False
    position = 0
    _steps = 0
    _cells: list[Line] | None = None
    _verdicts: tuple[Verdict | None, ...] = ()

    def load(self, steps: list[Step]) -> None:
        self._verdicts, self._steps, self._cells = tuple(step.verdict for step in steps), len(steps), None
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if not self._steps:
            return _drawn(self, [], width)
        if y:
            return _drawn(
                self, [(" " * ((2 * self.position + 1) * width // (2 * self._steps)) + "▲", "bold")], width
            )
        if self._cells is None or len(self._cells) != width:
            self._cells = [self._cell(column, width) for column in range(width)]
        return _drawn(self, self._cells, width)

    def _cell(self, column: int, width: int) -> Line:
        """Give one column's sign and style. Where steps share a column, the worst verdict shows."""
        start = column * self._steps // width
        shared = self._verdicts[start : max((column + 1) * self._steps // width, start + 1)]
        worst = max(
            filter(None, shared),
            key=lambda verdict: (verdict == Verdict.FAIL, verdict.exit_code),
            default=None,
        )
        return _SIGNS.get(worst, "!"), f"{style_of(worst)} reverse" if worst else style_of(None)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._pick(event.x)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._pick(event.x)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _pick(self, column: int) -> None:
        last = column >= self.size.width - 1
        self.post_message(Picked(self._steps - 1 if last else column * self._steps // self.size.width))


class StepList(ScrollView, can_focus=False):
    ALLOW_SELECT = False

    def __init__(self, files_changed: Callable[[Step], list[str]]) -> None:
        super().__init__()
        self._files_changed = files_changed
        self.steps: list[Step] = []
        self.costs: dict[int, float] = {}
        self.marks: list[str] = []
        self.position = 0

    def load(self, steps: list[Step]) -> None:
        self.steps = steps
        self.virtual_size = Size(0, len(steps))
        self.refresh()

    def point_at(self, position: int) -> None:
        self.position = position
        self.scroll_to_region(Region(0, position, 1, 1), animate=False, immediate=True)
        self.refresh()

    def on_resize(self) -> None:
        self.call_after_refresh(lambda: self.point_at(self.position))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.post_message(Picked(self.scroll_offset.y + offset.y))

    def render_line(self, y: int) -> Strip:
        position, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if position >= len(self.steps):
            return _drawn(self, [], width)
        step, chosen = self.steps[position], position == self.position
        files, cost = len(self._files_changed(step)), self.costs.get(position)
        amount = count(files, "file") if files else ""
        if cost:
            amount = dollars(cost)
        title = step.title if step.kind == PROMPT else heading(step.kind, step.title)
        state = f" ({step.event.state})" if step.event and step.event.state not in ("", DONE) else ""
        mark = "AB"[self.marks.index(step.id)] if step.id in self.marks else " "
        left = (
            f"{'>' if chosen else ' '}{mark}{step.id:<8} {time.strftime('%H:%M', time.localtime(step.time))} "
        )
        made = step.made.id if step.made and step.event else ""
        right = f" {amount:>8} {made:>7} "
        words = inert(one_line(title, max(width - 43 - len(state), 8))) + state
        style = "" if step.made else "dim"
        if step.kind == PROMPT:
            words, style = f"» {words}", "bold"
        parts = [
            (left, "dim"),
            (
                set_cell_size(words, max(width - len(left) - len(right) - 6, 0)),
                style,
            ),
            (right, "dim"),
            (
                (step.verdict or "-")[:5].replace("INCOM", "INC").ljust(6) if step.made else " " * 6,
                style_of(step.verdict),
            ),
        ]
        return _drawn(self, [(text, "reverse bold") for text, _ in parts] if chosen else parts, width)


class Pane(ScrollView, can_focus=False):
    """Lines of text, wrapped to its width."""

    def __init__(self, lines: list[Line] | None = None, name: str | None = None) -> None:
        super().__init__(id=name)
        self.lines = lines or []
        self._wrapped: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.scroll_home(animate=False, immediate=True)
            self.on_resize()

    def on_resize(self) -> None:
        width = max(self.size.width - 1, 10)
        safe = ((inert(text[:2000]).replace("\n", "\\n").expandtabs(4), style) for text, style in self.lines)
        self._wrapped = [(piece, style) for text, style in safe for piece in chop_cells(text, width) or [""]]
        self.virtual_size = Size(0, len(self._wrapped))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        row = self.scroll_offset.y + y
        return _drawn(self, self._wrapped[row : row + 1], self.size.width)


class Question(ModalScreen[bool]):
    """Shows a plan. Only `y` says yes."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("y", "dismiss(True)"),
        ("n,escape,q", "dismiss(False)"),
        ("down,j", "scroll(1)"),
        ("up,k", "scroll(-1)"),
        ("pagedown,space", "scroll(10)"),
        ("pageup", "scroll(-10)"),
    ]

    def __init__(self, question: str, plan: list[Line]) -> None:
        super().__init__()
        self._question = question
        self._plan = plan

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(inert(self._question), markup=False, id="question")
            yield Pane(self._plan)
            yield Static("y yes   n no   ↑↓ scroll", markup=False)

    def action_scroll(self, rows: int) -> None:
        self.query_one(Pane).scroll_relative(y=rows, animate=False)


class Keys(ModalScreen[None]):
    """The list of keys, in two columns to fit a small terminal. Any key closes it."""

    def __init__(self, rows: list[str]) -> None:
        super().__init__()
        self._rows = rows

    def compose(self) -> ComposeResult:
        half = -(-len(self._rows) // 2)
        pairs = zip_longest(self._rows[:half], self._rows[half:], fillvalue="")
        yield Static("\n".join(f"{left:<36}{right}" for left, right in pairs), markup=False)

    def on_key(self, event: events.Key) -> None:
        event.stop()
        self.dismiss()
