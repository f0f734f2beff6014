"""Make a save point."""

import os
from typing import NamedTuple

from tm.capture import cache, known_secrets, rules, secrets
from tm.capture.scan import Scan
from tm.model.errors import TmError
from tm.model.save_point import Manifest, SavePoint
from tm.operations.project import Project
from tm.store import save_points
from tm.store.manifests import content_id, write_commit
from tm.store.writer import Hasher, Writer


class Saved(NamedTuple):
    point: SavePoint
    created: bool
    manifest: Manifest
    """The folder as it is now, even where the save point is an earlier one with equal content."""


def save(
    project: Project, trigger: str, *, label: str = "", note: str = "", wait: float | None = None
) -> Saved:
    """If nothing changed, gives the newest save point again."""
    store, settings = project.store, project.settings
    if not os.path.isdir(project.root):
        raise TmError(f"{project.root} is gone.", f"tm goto latest -C {project.root} brings it back.")
    with store.lock("save", wait=wait):
        newest = save_points.latest(store)
        with Writer(store) as writer:
            before = cache.load(store, settings)
            scan = Scan(project.root, store, settings, writer, before)
            manifest = scan.run(trigger)
            same = newest if newest and newest.content == content_id(manifest) else None
            commit = "" if same else write_commit(writer, manifest)
        with store.db.transaction():
            point = same or save_points.add(store, commit, manifest, label=label)
            save_points.saw_left_out(store, point, manifest.left_out)
            hidden = [
                path for path, why in manifest.left_out.items() if why in (rules.CONFIG_FILE, secrets.SECRET)
            ]
            if hidden != store.db.get(known_secrets.SECRET_FILES):
                store.db.put(known_secrets.SECRET_FILES, hidden)
            if note:
                scrub = known_secrets.redactor(project.root, store, settings.plain)
                point = save_points.add_note(store, point, scrub(note))
        if not same or scan.cache != before:
            cache.keep(store, settings, scan.cache, point.number, point.tree, writer.loose)
    return Saved(point, not same, manifest)


def look(project: Project) -> Manifest:
    """What a save would record. Its new files are not in the store."""
    store, settings = project.store, project.settings
    return Scan(project.root, store, settings, Hasher(store), cache.load(store, settings)).run("look")
