"""`--overlay`: today's test on yesterday's code, or yesterday's tests on today's."""

from tm.changes.compare import what_became_of
from tm.model.errors import DamagedError, UsageError
from tm.model.save_point import FOLDER, Entry, Manifest, within
from tm.project.project import Project
from tm.project.refs import Refs
from tm.project.versions import Version
from tm.store.listing import Replacement, derive, is_saved
from tm.store.reader import Reader


class Overlay:
    """Lays paths from a source version over others. A path that the source lacks is removed."""

    def __init__(self, project: Project, paths: tuple[str, ...], source: str | None) -> None:
        self._project = project
        self._paths = paths
        self._laid: dict[str, Manifest] = {}
        refs = Refs(project, "overlay")
        origin = refs.resolve(source or "now")
        self._source = origin.manifest
        with Reader(project.store) as reader:
            for path in paths:
                if is_saved(reader, self._source, path):
                    continue
                # A path that is newer than the source is taken away from the version under test.
                absent_then = source and not self._source.why_unsaved(path)
                if not (absent_then and is_saved(reader, refs.resolve("now").manifest, path)):
                    what = what_became_of(reader, self._source, path)
                    raise UsageError(f"--overlay {path} is not saved in {origin.id} ({what}).")
            self.files: dict[str, Replacement | None] = {
                path: (entry.kind, entry.oid, self._source.mode(path, entry.kind))
                for path, entry in self._files_of(reader, self._source).items()
            }

    def _files_of(self, reader: Reader, manifest: Manifest) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        for path in self._paths:
            if entry := reader.entry(manifest.tree, path):
                found |= (
                    dict(reader.walk(entry.oid, f"{path}/" if path else ""))
                    if entry.kind == FOLDER
                    else {path: entry}
                )
        return {path: entry for path, entry in found.items() if entry.kind != FOLDER}

    def lay_over(self, version: Version) -> Version:
        if version.content not in self._laid:
            try:
                base = version.manifest
                with Reader(self._project.store) as reader:
                    removed = dict.fromkeys(self._files_of(reader, base))
                laid = derive(self._project.store, base, removed | self.files)
            except DamagedError:
                return version  # Its run reports that.
            gaps = {path: why for path, why in base.gaps.items() if not self._covers(path)}
            gaps |= {path: why for path, why in self._source.gaps.items() if self._covers(path)}
            self._laid[version.content] = laid._replace(gaps=gaps)
        return Version.of_manifest(version.id, self._laid[version.content])

    def _covers(self, path: str) -> bool:
        return any(within(path, named) for named in self._paths)
