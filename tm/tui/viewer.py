"""Looking at the timeline: moving through it, and following a live agent."""

import os
from collections.abc import Callable
from threading import Event
from typing import ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Input, Static

from tm.model.errors import TmError
from tm.model.event import Session
from tm.model.text import dollars, inert
from tm.operations import browse
from tm.operations.opening import open_project
from tm.project.project import Project
from tm.sessions.story import Step, Story, story, turn_costs
from tm.tui import lines
from tm.tui.keys import HINT, KEYS
from tm.tui.lines import Line
from tm.tui.widgets import Keys, Pane, Picked, StepList, VerdictStrip

_VIEWS = {"diff": lines.change, "tool": lines.call, "log": lines.check}


class Viewer(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (140, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, action, priority=key == "tab") for key, action, *_ in KEYS
    ]

    def __init__(
        self, project: Project, session: Session | None, at: str | None = None, *, follow: bool = True
    ) -> None:
        """Show a session, or all save points. With `follow`, move on to any session that starts."""
        super().__init__()
        self._project = project
        self._story = story(project, session)
        self._start_at = at
        self._follow = follow
        self._changed = browse.ChangedPaths(project)
        self._view = "diff"
        self._query = ""
        self._cost = ""
        self._seen = browse.revision(self._project)
        self._stop: Event | None = None
        """Stops the operation that is running. While there is one, the status line shows its progress."""
        self._pane_holds_result = False
        self.timeline, self.strip, self.pane = (
            StepList(self._changed.of),
            VerdictStrip(),
            Pane(name="pane"),
        )
        self.status = Static(HINT, markup=False, id="status")
        self._heading, self._search = (
            Static(markup=False, id="heading"),
            Input(placeholder="search", compact=True, disabled=True),
        )

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.strip
        yield Container(self.timeline, self.pane)
        yield self._search
        yield self.status

    def on_mount(self) -> None:
        self._load(self._story)
        self._go_to(self._start_at or "latest")
        self.set_interval(0.5, self._poll)
        self.set_timer(0.3, lambda: self._reload(self._story.session, self._story))

    def on_unmount(self) -> None:
        self._changed.close()

    @property
    def step(self) -> Step | None:
        return self.timeline.steps[self.timeline.position] if self.timeline.steps else None

    # Showing

    def _load(self, told: Story) -> None:
        self._story = told
        self.timeline.load(told.steps)
        self.strip.load(told.steps)
        what = f"{told.session.agent} session {told.session.number}" if told.session else "all save points"
        self._heading.update(inert(f"{os.path.basename(self._project.root)}  {what}  {self._cost}"))

    def _point_at(self, position: int) -> None:
        self._pane_holds_result = False
        self._place(position)
        if not self._stop:
            self.status.update(HINT)

    def _place(self, position: int) -> None:
        self.strip.position = max(0, min(position, len(self.timeline.steps) - 1))
        self.timeline.point_at(self.strip.position)
        self.strip.refresh()
        if not self._pane_holds_result:
            step, title = self.step, "  ".join(f"[{name}]" if name == self._view else name for name in _VIEWS)
            empty = "There are no save points yet. tm save makes one; tm hook install records your agent."
            self._show(title, lambda: _VIEWS[self._view](self._project, step) if step else lines.plain(empty))

    def _show(self, title: str, produce: Callable[[], list[Line]]) -> None:
        self.pane.border_title = title.replace("[", "\\[") + "   (J K scroll)"
        try:
            self.pane.show(produce())
        except TmError as error:
            self.pane.show(lines.plain(error.message))

    def _go_to(self, ref: str) -> None:
        steps, number = self.timeline.steps, ref.removeprefix("sp-")
        matches = (
            n
            for n, step in enumerate(steps)
            if step.id == ref or (number.isdecimal() and step.holds(int(number)))
        )
        begins = (n for n, step in enumerate(steps) if step.after and step.after.id == ref)
        self._point_at(
            next(matches, next(begins, len(steps) - 1 if ref == "latest" else self.timeline.position))
        )

    # Following

    def _poll(self) -> None:
        if (version := browse.revision(self._project)) != self._seen and not any(
            w.group == "reload" for w in self.workers
        ):
            self._seen = version
            self._project = self._project.reloaded()
            newest = browse.latest_session(self._project) if self._follow and self._at_end else None
            self._reload(newest or self._story.session)

    @property
    def _at_end(self) -> bool:
        return self.timeline.position >= len(self.timeline.steps) - 1

    @work(thread=True, group="reload")
    def _reload(self, session: Session | None, told: Story | None = None) -> None:
        shown = self._story.session
        with open_project(self._project.root, self._project.environ, lock_against_gc=False) as project:
            spent = browse.spending(project, session)
            told = told or story(project, session)
        cost = f"cost {dollars(spent.total, spent.estimated)}" if session else ""
        self.call_later(self._reloaded, shown, told, cost, turn_costs(told.steps, spent.by_message))

    def _reloaded(self, shown: Session | None, told: Story, cost: str, by_turn: dict[int, float]) -> None:
        if shown != self._story.session:  # The user went elsewhere meanwhile.
            return
        following, position = self._at_end, self.timeline.position
        self._cost, self.timeline.costs = cost, by_turn
        self._load(told)
        self._place(len(told.steps) if following else position)

    # Moving

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "quit" or len(self.screen_stack) == 1

    def on_picked(self, message: Picked) -> None:
        self._point_at(message.position)

    def action_move(self, steps: int) -> None:
        self._point_at(self.timeline.position + steps)

    def _seek(
        self, wanted: Callable[[Step], object], otherwise: str, direction: int = 1, wrap: bool = True
    ) -> None:
        steps, start = self.timeline.steps, self.timeline.position
        positions = (start + direction * offset for offset in range(1, len(steps) + 1))
        order = (n % len(steps) for n in positions if wrap or 0 <= n < len(steps))
        if (found := next((n for n in order if wanted(steps[n])), None)) is None:
            self.status.update(inert(otherwise))
        else:
            self._point_at(found)

    def action_next_change(self, direction: int) -> None:
        self._seek(lambda step: step.made, "No more changes that way.", direction, wrap=False)

    def action_next_break(self) -> None:
        numbers = [each.first_bad.number for each in self._story.breaks]
        self._seek(lambda step: any(map(step.holds, numbers)), "No break is known. Press B to bisect.")

    def action_search(self) -> None:
        self._search.disabled, self._search.value = False, ""
        self._search.focus()

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self._search.disabled, self._query = True, message.value.casefold()
        self.action_next_match()

    def action_next_match(self) -> None:
        wanted = browse.matcher(self._project, self._story.session, self._query, self._changed.of)
        self._seek(wanted, f"Nothing matches {self._query}.")

    def action_next_view(self) -> None:
        views = list(_VIEWS)
        self._view = views[(views.index(self._view) + 1) % len(views)]
        self.action_move(0)

    def action_scroll_pane(self, rows: int) -> None:
        self.pane.scroll_relative(y=rows, animate=False)

    def action_next_session(self) -> None:
        session = browse.older_session(self._project, self._story.session)
        self._follow, self._cost, self.timeline.costs, self.timeline.marks = False, "", {}, []
        self._load(story(self._project, session))
        self._go_to("latest")
        self._reload(session, self._story)

    def action_keys(self) -> None:
        self.push_screen(Keys([f"{label:<5}{meaning}" for *_, label, meaning in KEYS]))

    def _show_result(self, title: str, result: list[Line]) -> None:
        self._pane_holds_result = True
        self._show(title, lambda: result)

    def action_mark(self) -> None:
        if step := self.step:
            marks = self.timeline.marks
            self.timeline.marks = (
                [m for m in marks if m != step.id] if step.id in marks else [*marks[-1:], step.id]
            )
            self.timeline.refresh()

    def action_compare(self) -> None:
        marks = self.timeline.marks
        wanted = {*marks, *([self.step.id] if self.step and len(marks) == 1 else [])}
        points = [step.after for step in self.timeline.steps if step.id in wanted and step.after]
        if len(points) != 2:
            self.status.update("Mark two steps with m, then press c.")
            return
        self._pane_holds_result = True
        self._show(f"{points[0].id} to {points[1].id}", lambda: lines.difference(self._project, *points))
