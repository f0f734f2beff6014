"""The restore model for an application: source, ignored files, a database and an agent's worktree.

Whatever is done, a restore changes only what it was asked to, brings back what the turn began with, and
is reversed exactly by an undo.
"""

import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from support import Project, read_tree
from tm.agents import adapter
from tm.operations.goto import goto
from tm.operations.record import handle
from tm.operations.undo import undo
from tm.operations.upkeep.fsck import fsck
from tm.operations.upkeep.gc import gc

SOURCES = ["app.py", "lib/util.py"]
IGNORED = ["local.txt", "notes/a", "notes/deep/b"]
DATABASE = "data/dev.db"
WORKTREE = ".claude/worktrees/other"


class Application(RuleBasedStateMachine):
    @initialize(database_rule=st.sampled_from(["*.db\n", "data/\n", ""]))
    def set_up(self, database_rule):
        self.stack = ExitStack()
        self.shop = shop = Project(Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve())
        shop.write(".gitignore", f"local.txt\nnotes/\n{database_rule}")
        shop.write("app.py")
        shop.commit()
        shop.git("worktree", "add", "-q", WORKTREE)
        self.project = self.stack.enter_context(shop.opened())
        self.turns = []
        self.undo_to = None
        self.counter = 0
        for path in IGNORED:
            self.edit(path)
        self.use_database(wipe=False, crash=False)
        self.begin_turn()

    def teardown(self):
        if hasattr(self, "stack"):
            self.stack.close()

    def state(self):
        """What each file holds, and the database's rows. They are read from a copy, which changes nothing."""
        root = self.shop.root
        found = {path: (root / path).read_text() for path in SOURCES + IGNORED if (root / path).exists()}
        if (root / DATABASE).exists():
            copy = shutil.copytree(root / "data", tempfile.mkdtemp(dir=self.shop.base), dirs_exist_ok=True)
            with closing(sqlite3.connect(f"{copy}/dev.db")) as db:
                found[DATABASE] = db.execute("SELECT x FROM orders").fetchall()
        return found | {WORKTREE: read_tree(root / WORKTREE)}

    def fresh(self):
        self.counter += 1
        return f"{self.counter} is its number"

    @rule(path=st.sampled_from([*SOURCES, *IGNORED, f"{WORKTREE}/app.py"]))
    def edit(self, path):
        self.shop.write(path, self.fresh())

    @rule(path=st.sampled_from([*SOURCES, *IGNORED, "notes", "data"]))
    def delete(self, path):
        if (full := self.shop.root / path).is_dir():
            shutil.rmtree(full)
        else:
            full.unlink(missing_ok=True)

    @rule(wipe=st.booleans(), crash=st.booleans())
    def use_database(self, wipe, crash):
        """With `crash`, the new rows are left in the -wal alone, as a killed server leaves them."""
        folder = self.shop.root / "data"
        folder.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self.shop.root / DATABASE)) as db:
            db.executescript("PRAGMA journal_mode = wal; PRAGMA synchronous = off")
            change = "DELETE FROM orders" if wipe else f"INSERT INTO orders VALUES ('{self.fresh()}')"
            db.executescript(f"CREATE TABLE IF NOT EXISTS orders (x); {change}")
            while_open = {path: path.read_bytes() for path in folder.iterdir()}
        for path, data in while_open.items() if crash else ():
            path.write_bytes(data)

    @rule()
    def begin_turn(self):
        payload = {"hook_event_name": "SessionStart", "session_id": "one", "source": self.fresh()}
        before = read_tree(self.shop.root)
        handle(self.project, adapter("claude-code"), payload, adapter("claude-code").parse(payload))
        assert read_tree(self.shop.root) == before
        self.turns.append(self.state())

    @rule(data=st.data())
    def go_back(self, data):
        turn = data.draw(st.integers(1, len(self.turns)))
        then = self.turns[turn - 1]
        wanted = {path: value for path, value in self.state().items() if path not in SOURCES}
        self.restore(
            lambda: goto(self.project, f"ev-{turn}", []), wanted | {p: then[p] for p in SOURCES if p in then}
        )

    @rule(data=st.data(), named=st.sampled_from([*IGNORED, "notes", DATABASE]))
    def restore_by_name(self, data, named):
        turn = data.draw(st.integers(1, len(self.turns)))
        then = self.turns[turn - 1]
        if back := {path: then[path] for path in then if f"{path}/".startswith(f"{named}/")}:
            self.restore(lambda: goto(self.project, f"ev-{turn}", [named]), self.state() | back)

    @rule()
    def undo(self):
        if not self.undo_to:  # No precondition: a database's equal rows may or may not be equal bytes.
            return
        before, touched = self.undo_to
        kept = {path: value for path, value in self.state().items() if path not in touched}
        self.restore(
            lambda: undo(self.project), kept | {p: before[p] for p in touched if p in before}, touched
        )

    @rule()
    def collect(self):
        gc(self.project)
        assert fsck(self.project).ok

    def restore(self, action, wanted, touched=None):
        before = self.state()
        result = action()
        assert not result.failed, result
        assert self.state() == wanted
        if result.written or result.deleted or result.folders:
            if touched is None:
                changed = (*result.written, *result.deleted)
                touched = (
                    {path.removesuffix("-wal") for path in changed}
                    if self.was_named(result)
                    else set(SOURCES)
                )
            self.undo_to = before, touched

    def was_named(self, result):
        return not {*result.written, *result.deleted} <= set(SOURCES)


TestApplication = Application.TestCase
TestApplication.settings = settings(
    max_examples=int(os.environ.get("TM_TEST_EXAMPLES", "40")), stateful_step_count=25
)
