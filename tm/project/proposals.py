"""Keep a version that the folder has never been, such as a rescue's result, as a proposed save point."""

import time

from tm.model.save_point import Manifest, SavePoint
from tm.store import save_points
from tm.store.manifests import PROPOSAL, content_id, write_commit
from tm.store.store import Store
from tm.store.writer import Writer


def propose(store: Store, manifest: Manifest, after: SavePoint, label: str) -> SavePoint:
    """Make a proposed save point, or give the one with equal content that was proposed since `after`."""
    content = content_id(manifest)
    with store.lock("save"):
        for point in save_points.newest_first(store, proposed=True):
            if point.proposed and point.content == content and point.number > after.number:
                return point
        manifest = manifest._replace(time=time.time(), trigger=PROPOSAL)
        with Writer(store) as writer:
            commit = write_commit(writer, manifest)
        return save_points.add(store, commit, manifest, label=label, proposed=True)
