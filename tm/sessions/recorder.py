"""Turn an agent's signals into events and save points."""

import time
import zlib
from functools import cached_property

from tm.agents.base import AFTER_TOOL, BATCH_END, BEFORE_TOOL, Adapter, Signal
from tm.model.event import (
    BACKGROUND,
    DONE,
    END,
    FAILED,
    INTERRUPTED,
    NOT_RUN,
    NOTICE,
    PROMPT,
    RUNNING,
    START,
    TOOL,
    TURN_END,
)
from tm.model.text import storable
from tm.project.project import Project
from tm.sessions.scrub import Scrubber

_WAIT_FOR_LOCK = 10
_OWN_TOOLS = ("mcp__tm__", "mcp_tm_")
_OUTSIDE_CALLS = "edits outside any tool call"


class Recorder:
    def __init__(self, project: Project, agent: Adapter, signal: Signal, transcript: str) -> None:
        self._project = project
        self._db = project.store.db
        self._signal = signal
        self._time = time.time()
        self._writes = signal.tool not in agent.read_only and not signal.tool.startswith(_OWN_TOOLS)
        name, ended = storable(signal.session[:200]), signal.kind == END
        with self._db.transaction():
            self.session: int = self._db.value(
                "UPDATE sessions SET last_seen = ?, ended = ?, transcript = coalesce(?, transcript) "
                "WHERE id = ? RETURNING number",
                *(self._time, ended, None if signal.subagent else storable(transcript) or None, name),
            ) or self._db.insert(
                "sessions",
                id=name,
                agent=agent.name,
                started=self._time,
                last_seen=self._time,
                ended=ended,
                transcript=storable(transcript),
                restores_told=self._db.value("SELECT coalesce(max(number), 0) FROM restores"),
            )

    def record(self) -> None:
        kind = self._signal.kind
        if kind == BEFORE_TOOL:
            self._before_tool()
        elif kind == AFTER_TOOL:
            self._after_tool()
        elif kind == BATCH_END:
            for key in self._signal.finished:
                self._close_running(NOT_RUN, None, "AND key = ?", storable(key))
        else:
            self._between_calls()

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self._project)

    @cached_property
    def _key(self) -> str:
        signal = self._signal
        if signal.tool and signal.key:
            return storable(signal.key)
        checksum = zlib.crc32(ascii((signal.tool, signal.input, signal.text)).encode())
        return storable(f"{signal.key} {checksum & 0xFFFFFF}")

    def _latest(self) -> int | None:
        latest: int | None = self._db.value(
            "SELECT number FROM save_points WHERE NOT proposed ORDER BY 1 DESC LIMIT 1"
        )
        return latest

    def _save(self) -> int:
        from tm.project.saving import save

        label = "" if self._signal.kind == AFTER_TOOL else _OUTSIDE_CALLS
        return save(self._project, self._signal.kind, label=label, wait=_WAIT_FOR_LOCK).point.number

    def _add(self, kind: str, text: str, before: int | None, state: str = "") -> int:
        """Inside a transaction, since the hooks of one session overlap."""
        signal, session = self._signal, self.session
        number: int = self._db.value(
            "SELECT coalesce(max(number), 0) + 1 FROM events WHERE session = ?", session
        )
        if kind == PROMPT:
            self._db.rows("UPDATE sessions SET prompt = ? WHERE number = ?", number, session)
        self._db.insert(
            "events",
            session=session,
            number=number,
            time=self._time,
            kind=kind,
            key=self._key,
            text=text,
            tool=storable(signal.tool[:200]),
            state=state,
            subagent=storable(signal.subagent[:200]),
            prompt=self._db.value("SELECT prompt FROM sessions WHERE number = ?", session),
            writes=kind == TOOL and self._writes,
            before=before,
            after=None if state == RUNNING else before,
        )
        return number

    def _same_call(self) -> tuple[int, str] | None:
        rows = self._db.rows(
            "SELECT number, state FROM events WHERE session = ? AND key = ? ORDER BY number DESC LIMIT 1",
            self.session,
            self._key,
        )
        return (rows[0][0], rows[0][1]) if rows else None

    def _before_tool(self) -> None:
        before = self._save() if self._writes else self._latest()
        text, given, _ = self._scrubber.call(self._signal.input, None)
        with self._db.transaction():
            # Hooks that are installed in two places fire twice.
            if not (same := self._same_call()) or same[1] != RUNNING:
                number = self._add(TOOL, text, before, RUNNING)
                self._db.insert("calls", session=self.session, event=number, input=given, output="")

    def _after_tool(self) -> None:
        signal, before = self._signal, self._latest()
        after = self._save() if self._writes else before
        # After the save, which may have found new secret files.
        text, given, output = self._scrubber.call(signal.input, signal.output or "")
        with self._db.transaction():
            number, state = self._same_call() or (None, None)
            if state in (DONE, FAILED) and after == before:
                return
            if not number and not signal.key:  # With no id to go by, the user may have edited the input.
                clause = "session = ? AND state = 'running' AND tool = ?"
                number = self._db.value(
                    f"SELECT min(number) FROM events WHERE {clause}", self.session, signal.tool
                )
            outcome = FAILED if signal.failed else BACKGROUND if signal.in_background else DONE
            if not number or state in (DONE, FAILED):
                number = self._add(TOOL, text, before)
            self._db.rows(
                "UPDATE events SET text = ?, state = ?, after = ?, seconds = ? - "
                "time WHERE session = ? AND number = ?",
                *(text, outcome, after, None if signal.in_background else self._time, self.session, number),
            )
            self._db.rows(
                "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?)", self.session, number, given, output
            )

    def _close_running(self, state: str, after: int | None, clause: str, *values: object) -> None:
        self._db.rows(
            "UPDATE events SET state = ?, after = coalesce(?, before) "
            f"WHERE session = ? AND state = 'running' {clause}",
            *(state, after, self.session, *values),
        )

    def _between_calls(self) -> None:
        signal, kind = self._signal, self._signal.kind
        point = self._save()
        text = self._scrubber.text(signal.text)
        with self._db.transaction():
            last = self._db.rows(
                "SELECT kind, key FROM events WHERE session = ? ORDER BY number DESC LIMIT 1", self.session
            )
            if last != [(kind, self._key)]:
                self._add(kind, text, point)
            if kind == TURN_END and not signal.failed:
                self._close_running(NOT_RUN, None, "AND subagent = ''" if signal.still_working else "")
            elif kind in (TURN_END, END):
                self._close_running(INTERRUPTED, point, "")
            elif kind == PROMPT:
                self._close_running(INTERRUPTED, point, "AND subagent = ''")
            if kind == END or signal.finished:
                self._db.rows(
                    "UPDATE events SET seconds = ? - time WHERE session = ? AND state = ? "
                    "AND seconds IS NULL AND (? OR key = ?)",
                    *(self._time, self.session, BACKGROUND, kind == END, storable("".join(signal.finished))),
                )
            if signal.usage:
                self._db.rows(
                    "INSERT OR IGNORE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self.session, *signal.usage
                )
            since = self._unchecked_since(point)
        from tm.project import check_queue

        if since:
            waits = kind == TURN_END and not signal.failed
            check_queue.request_check(self._project, point, self.session, since, wait=waits)
        elif kind == END:
            check_queue.start(self._project)

    def _unchecked_since(self, point: int) -> int | None:
        """The save point where the work began, if work that changed files ends here.

        A turn that the user interrupted has no end of its own, so the next prompt stands in for it.
        """
        kind = self._signal.kind
        began: int | None = self._db.value("SELECT turn_began FROM sessions WHERE number = ?", self.session)
        if self._signal.still_working or (kind in (NOTICE, START) and began):
            return None
        # After a refused stop the agent goes on with no new prompt, so the end of a turn begins the next.
        self._db.rows("UPDATE sessions SET turn_began = ? WHERE number = ?", point, self.session)
        if not began or began == point:
            return None
        changed = (
            "SELECT DISTINCT session FROM events WHERE session IN (SELECT number FROM sessions) "
            "AND state IN ('done', 'failed', 'interrupted', 'background') AND "
            "after > ? AND after > before AND writes"
        )
        by = {session for (session,) in self._db.rows(changed, began)}
        # What only another agent changed is that one's to hear of.
        return began if self.session in by or (kind == TURN_END and not by) else None
