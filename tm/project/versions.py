"""The one type for anything that can be checked, compared or restored."""

from dataclasses import dataclass, field

from tm.model.save_point import Manifest, SavePoint
from tm.project.project import Project
from tm.store import save_points
from tm.store.manifests import content_id
from tm.store.reader import Reader


@dataclass(frozen=True)
class Version:
    """Anything that can be checked: a save point, a commit, or a trial that a search put together."""

    id: str
    content: str
    time: float = 0
    description: str = ""
    source: SavePoint | Manifest = field(kw_only=True, compare=False)
    commit: str | None = None

    @property
    def point(self) -> SavePoint | None:
        return self.source if isinstance(self.source, SavePoint) else None


def of_point(point: SavePoint) -> Version:
    return Version(point.id, point.content, point.time, point.note or point.label, source=point)


def of_manifest(name: str, manifest: Manifest) -> Version:
    return Version(name, content_id(manifest), manifest.time, source=manifest)


def manifest_of(project: Project, version: Version) -> Manifest:
    if isinstance(version.source, Manifest):
        return version.source
    with Reader(project.store) as reader:
        return save_points.manifest(project.store, reader, version.source)
