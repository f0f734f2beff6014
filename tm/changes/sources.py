"""Today's source files, and the same files with some hunks reversed, read as code."""

import posixpath
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from tm.changes.grammars import MAX_BYTES, SCRIPTS, language_of, parses
from tm.changes.lines import reverse
from tm.changes.outline import Import, Mention, Outline
from tm.changes.outlining import outline_of
from tm.model.hunk import Hunk, HunkKind
from tm.model.save_point import EXECUTABLE, FILE, FOLDER, Manifest
from tm.store.reader import Reader
from tm.store.store import Store

_MAX_SEARCHED_FILES = 5000
_MAX_SEARCHED_BYTES = 50_000_000
_SCRIPT_ENDINGS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".vue")
_INDEXES = ("__init__", "index", "mod")


def module_name(path: str) -> str:
    """Give the word by which other files import this one."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    return folder.rpartition("/")[2] if stem in _INDEXES else stem


class Sources:
    """Reads today's files, each at most once."""

    def __init__(self, store: Store, today: Manifest) -> None:
        self._store = store
        self._tree = today.tree
        self._blobs: dict[str, bytes] = {}
        self._outlines: dict[str, Outline] = {}
        self._mentions: dict[str, list[str]] = {}
        self.outline_of = lru_cache(512)(outline_of)
        self.parses = lru_cache(512)(parses)

    @cached_property
    def files(self) -> dict[str, str]:
        """Each file's object. A link has none."""
        with Reader(self._store) as reader:
            found = ((path, entry) for path, entry in reader.walk(self._tree) if entry.kind != FOLDER)
            return {path: entry.oid if entry.kind in (FILE, EXECUTABLE) else "" for path, entry in found}

    @cached_property
    def python_roots(self) -> list[str]:
        """The folders from which Python may import, besides those above the importing file."""
        packages = {posixpath.dirname(path) for path in self.files if path.endswith("/__init__.py")}
        return sorted({posixpath.dirname(package) for package in packages} - packages | {"src"})[:50]

    def load(self, paths: Iterable[str]) -> None:
        """Read many files with one git process."""
        if missing := {oid for path in paths if (oid := self.files.get(path)) and oid not in self._blobs}:
            with Reader(self._store) as reader:
                self._blobs.update((oid, reader.blob(oid)) for oid in missing)

    def text(self, path: str) -> bytes:
        self.load([path])
        return self._blobs.get(self.files.get(path, ""), b"")

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = outline_of(path, self.text(path))
        return self._outlines[path]

    @cached_property
    def _searched(self) -> tuple[dict[str, bytes], bool]:
        paths = [path for path, oid in self.files.items() if oid and language_of(path)]
        texts, size = {}, 0
        with Reader(self._store) as reader:
            for path in paths[:_MAX_SEARCHED_FILES]:
                data = self._blobs.get(self.files[path]) or reader.blob(self.files[path])
                size += len(data)
                if size > _MAX_SEARCHED_BYTES:
                    break
                self._blobs[self.files[path]] = texts[path] = data
        small = {path: data for path, data in texts.items() if len(data) <= MAX_BYTES}
        return small, len(texts) == len(paths)

    @property
    def texts(self) -> dict[str, bytes]:
        """The source files that are searched."""
        return self._searched[0]

    @property
    def is_searched_whole(self) -> bool:
        return self._searched[1]

    def mentioning(self, word: str) -> list[str]:
        """List the source files whose text holds this. Of a huge project, only a part is searched."""
        if word not in self._mentions:
            wanted = word.encode(errors="replace")
            self._mentions[word] = [path for path, data in self.texts.items() if wanted in data]
        return self._mentions[word]


class Draft:
    """Today's files with some hunks reversed. Nothing is written to the store."""

    def __init__(self, sources: Sources, hunks: Iterable[Hunk] = ()) -> None:
        self._sources = sources
        self.hunks: dict[str, list[Hunk]] = {}
        """By today's path."""
        for hunk in hunks:
            for piece in hunk.pieces:
                self.hunks.setdefault(piece.path, []).append(piece)
        sources.load(self.hunks)
        self.changed: dict[str, bytes | None] = {}
        self.moved: dict[str, str] = {}
        self._modules: dict[tuple[str, str, str], str | None] = {}
        self._outlines: dict[str, Outline] = {}
        for path, own in self.hunks.items():
            self._reverse(path, own)

    def _reverse(self, path: str, own: list[Hunk]) -> None:
        kinds = {hunk.kind: hunk for hunk in own}
        if HunkKind.ADDED in kinds:
            self.changed.setdefault(path, None)
            return
        if whole := kinds.get(HunkKind.DELETED) or kinds.get(HunkKind.REPLACED):
            # A binary file or a link may stand for anything.
            is_text = (
                whole.kind == HunkKind.DELETED and whole.entry and whole.entry.kind in (FILE, EXECUTABLE)
            )
            data = b"".join(whole.former) if is_text else b"\0"
        elif HunkKind.LINES in kinds or HunkKind.RENAMED in kinds:
            data = reverse(self._sources.text(path), [hunk for hunk in own if hunk.kind == HunkKind.LINES])
        else:
            return
        if renamed := kinds.get(HunkKind.RENAMED):
            self.moved[path] = renamed.former_path
            self.changed.setdefault(path, None)
        self.changed[self.moved.get(path, path)] = data

    def has(self, path: str) -> bool:
        return self.changed[path] is not None if path in self.changed else path in self._sources.files

    def text(self, path: str) -> bytes:
        return self.changed[path] or b"" if path in self.changed else self._sources.text(path)

    def outline(self, path: str) -> Outline:
        if path not in self.changed:
            return self._sources.outline(path)
        if path not in self._outlines:
            self._outlines[path] = self._sources.outline_of(path, self.text(path))
        return self._outlines[path]

    def module(self, importer: str, name: str) -> str | None:
        """Find the project's file that an import means."""
        key = posixpath.dirname(importer), language_of(importer), name
        if key not in self._modules:
            self._modules[key] = next(filter(self.has, self._places(*key)), None)
        return self._modules[key]

    def _places(self, folder: str, language: str, name: str) -> Iterator[str]:
        if language == "python":
            for root in self._python_roots(folder, name):
                base = posixpath.normpath(posixpath.join(root, name.lstrip(".").replace(".", "/")))
                yield from (posixpath.normpath(f"{base}/__init__.py"), f"{base}.py")
        elif language in SCRIPTS and name.startswith((".", "@/", "~/")):
            if name.startswith("."):
                bases = [posixpath.normpath(posixpath.join(folder, name))]
            else:
                bases = [posixpath.join(above, name[2:]) for above in _upwards(folder)]
            for base in bases:
                yield base
                for stem in (base, base.removesuffix(".js"), posixpath.normpath(f"{base}/index")):
                    yield from (stem + ending for ending in _SCRIPT_ENDINGS)

    def _python_roots(self, folder: str, name: str) -> list[str]:
        if dots := len(name) - len(name.lstrip(".")):
            return _upwards(folder)[dots - 1 : dots]
        if name.partition(".")[0] in sys.stdlib_module_names:
            return []
        above = [each for each in _upwards(folder) if not self.has(f"{each}/__init__.py")]
        return above + self._sources.python_roots

    def imported_module(self, importer: str, imported: Import) -> str | None:
        """Find the file that an import names, if it names a whole file and not a thing in one."""
        if not imported.name:
            return self.module(importer, imported.module)
        if language_of(importer) != "python":
            return None
        dot = "" if imported.module.endswith(".") else "."
        return self.module(importer, imported.module + dot + imported.name)

    def offers(self, path: str) -> set[str]:
        """List the names that other files can import from this one."""
        outline = self.outline(path)
        if outline.language in SCRIPTS:
            return {each.name for each in outline.exports}
        return {name for scope, name in outline.bound if not scope}

    def was_offered(self, path: str, name: str) -> bool:
        """Say whether today's file defines this name itself, or takes it from another module."""
        outline = self._sources.outline(path)
        is_submodule = any(each.module == "." and each.alias == name for each in outline.imports)
        return ((), name) in outline.bound and not is_submodule

    def receiving_module(self, path: str, use: Mention) -> str | None:
        """Find the file that the `a` of `a.name` stands for, if it is an imported module."""
        outline = self.outline(path)
        if not use.receiver or outline.scope_of(use._replace(name=use.receiver)) != ():
            return None
        imports = [each for each in outline.imports if each.alias == use.receiver]
        return self.imported_module(path, imports[0]) if len(imports) == 1 else None


def _upwards(folder: str) -> list[str]:
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]
