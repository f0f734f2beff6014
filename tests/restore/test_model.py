"""Random edits, saves and restores, against a model that reads the disk for itself."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from support import read_tree
from tm.operations.goto import goto
from tm.operations.open_version import open_version
from tm.operations.opening import open_project
from tm.operations.undo import undo
from tm.project.saving import save

NAMES = st.sampled_from(["a", "b", "c"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)


def ignored_in(tree, once_ignored=()):
    """The only rules written here are bare names, which ignore that name at any depth."""
    names = set(tree.get(".gitignore", (0, 0, b""))[2].decode().split())
    held = tuple(f"{path}/" for path in once_ignored)
    return {path for path in tree if names.intersection(path.split("/")) or f"{path}/".startswith(held)}


def related(one, other):
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


class Folder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.base = Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.root = self.base / "project"
        self.root.mkdir()
        self.stack.enter_context(mock.patch.dict(os.environ, TM_HOME=str(self.base / "tm-home")))
        self.project = self.stack.enter_context(open_project(str(self.root), os.environ))
        self.saved = {}
        self.ever_ignored = {}
        self.once_ignored = set()
        self.last_rules, self.last_saved = None, {}
        self.undo_to = None

    def teardown(self):
        self.stack.close()

    def clear(self, path):
        """Make room for a new entry, following no link."""
        full = self.root / path
        for folder in reversed(full.relative_to(self.root).parents[:-1]):
            if (self.root / folder).is_symlink() or (self.root / folder).is_file():
                (self.root / folder).unlink()
        full.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(full) if full.is_dir() and not full.is_symlink() else full.unlink(missing_ok=True)
        return full

    def existing(self, data):
        return data.draw(st.sampled_from(sorted(set(read_tree(self.root)) - {".gitignore"}) or [None]))

    @rule(path=PATHS, content=st.binary(max_size=3))
    def edit(self, path, content):
        full = self.root / path
        (full if read_tree(self.root).get(path, [""])[0] == "file" else self.clear(path)).write_bytes(content)

    @rule(path=PATHS)
    def delete(self, path):
        self.clear(path)

    @rule(path=PATHS, to=st.sampled_from(["a", "..", "b/c", "absent"]))
    def link(self, path, to):
        self.clear(path).symlink_to(to)

    @rule(data=st.data(), path=PATHS)
    def rename(self, data, path):
        if (source := self.existing(data)) and not related(source, path):
            (self.root / source).rename(self.clear(path))

    @rule(data=st.data(), mode=st.sampled_from([0o700, 0o755, 0o775, 0o600, 0o664]))
    def chmod(self, data, mode):
        if (path := self.existing(data)) and not (full := self.root / path).is_symlink():
            full.chmod(mode | 0o700 if full.is_dir() else mode)

    @rule(names=st.sets(NAMES, max_size=1))
    def change_ignore_rules(self, names):
        (self.root / ".gitignore").write_text("".join(f"{name}\n" for name in names))

    def remember(self, point, tree):
        files = {path for path in tree.keys() - ignored_in(tree) if tree[path][0] != "folder"}
        last_files = {path for path, value in self.last_saved.items() if value[0] != "folder"}
        exposed = (files & ignored_in(tree | {".gitignore": self.last_rules or (0, 0, b"")})) - last_files
        for path in exposed - self.once_ignored:
            # Bytes that were saved before have nothing to hide, so they may be saved again.
            if any(old.get(path, [0])[-1] == tree[path][-1] for old in self.saved.values()):
                copy = open_version(self.project, point, tempfile.mkdtemp(dir=self.base)).path
                exposed -= {path} & read_tree(copy).keys()
        visible = tree.keys() - ignored_in(tree)
        folders = (visible - files) & ignored_in(tree | {".gitignore": self.last_rules or (0, 0, b"")})
        # A folder stays out as a whole, and may be let in only if it has been saved before.
        kept_out = set(folders)
        for folder in folders:
            if any(folder in old for old in self.saved.values()):
                copy = open_version(self.project, point, tempfile.mkdtemp(dir=self.base)).path
                kept_out -= {folder} & read_tree(copy).keys()
        exposed = {path for path in exposed if not any(path.startswith(f"{top}/") for top in kept_out)}
        self.once_ignored = (self.once_ignored & visible) | exposed | kept_out
        ignored = ignored_in(tree, self.once_ignored)
        content = {path: value for path, value in tree.items() if path not in ignored}
        assert self.saved.setdefault(point, content) == content
        self.last_rules, self.last_saved = tree.get(".gitignore"), content
        self.ever_ignored.setdefault(point, set()).update(ignored)

    @rule()
    def save(self):
        self.remember(save(self.project, "manual").point.id, read_tree(self.root))

    @precondition(lambda self: self.saved)
    @rule(data=st.data())
    def goto(self, data):
        point = data.draw(st.sampled_from(sorted(self.saved)))
        self.restore(point, lambda: goto(self.project, point, []))

    @precondition(lambda self: self.undo_to)
    @rule()
    def undo(self):
        self.restore(self.undo_to, lambda: undo(self.project))

    def restore(self, point, action):
        before = read_tree(self.root)
        result = action()
        after = read_tree(self.root)
        assert not result.failed
        self.remember(result.saved_first, before)
        ignored = ignored_in(before, self.once_ignored)
        if result.written or result.deleted or result.folders:
            self.undo_to = result.saved_first
            self.save()

        # No bytes are lost: what was ignored is as it was, and the rest comes out of the store.
        for path in ignored:
            assert after.get(path) == before[path]
        kept = open_version(self.project, result.saved_first, tempfile.mkdtemp(dir=self.base)).path
        assert read_tree(kept) == self.saved[result.saved_first]

        # It is exact wherever nothing that must be spared is near.
        spared = ignored | {p for p in self.ever_ignored[point] if p in before}
        for path in after.keys() | self.saved[point].keys():
            if not any(related(path, other) for other in spared):
                assert after.get(path) == self.saved[point].get(path), path


TestFolder = Folder.TestCase
TestFolder.settings = settings(
    max_examples=int(os.environ.get("TM_TEST_EXAMPLES", "40")), stateful_step_count=30
)
