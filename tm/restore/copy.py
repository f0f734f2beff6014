"""Write a version into an empty folder, checking every byte against its hash."""

import errno
import os
from typing import NamedTuple

from tm.capture.spelling import GIT_SPELLINGS, folds_case
from tm.model.errors import DamagedError, MissingObjectError
from tm.model.reasons import Reason, Why
from tm.model.save_point import FOLDER, LINK, Manifest
from tm.restore.dating import date_copy
from tm.restore.products import is_compiled
from tm.store.reader import Reader

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW


class Copied(NamedTuple):
    files: list[str]
    gaps: dict[str, Reason]
    """The paths that could not be written, each with the reason."""


def copy_out(reader: Reader, manifest: Manifest, target: str) -> Copied:
    """Write a version into the empty folder `target`, with its files in their order of age.

    Every name is created exclusively and only folders made here are entered, so no link is followed.
    """
    files, gaps = copied = Copied([], {})
    links: list[str] = []
    compiled: set[str] = set()
    folders = {"": target}

    def write(tree: str, prefix: str) -> None:
        for name, entry in reader.tree(tree).items():
            path = prefix + name
            destination = os.path.join(target, path)
            try:
                if name in GIT_SPELLINGS and folds_case(target):
                    gaps[path] = Reason(Why.UNSAFE_NAME)
                elif entry.kind == FOLDER:
                    os.mkdir(destination, 0o700)
                    folders[path] = destination
                    write(entry.oid, path + "/")
                elif entry.kind == LINK:
                    os.symlink(reader.blob(entry.oid), os.fsencode(destination))
                    links.append(path)
                else:
                    create_file(destination, data := reader.blob(entry.oid), manifest.mode(path, entry.kind))
                    files.append(path)
                    if is_compiled(data):
                        compiled.add(path)
            except MissingObjectError:
                gaps[path] = Reason(Why.OBJECT_ABSENT)
            except DamagedError:
                gaps[path] = Reason(Why.OBJECT_DAMAGED)
            except FileExistsError:
                gaps[path] = Reason(Why.NAME_TAKEN)
            except OSError as error:
                if error.errno not in (errno.ENAMETOOLONG, errno.EILSEQ):
                    raise
                gaps[path] = Reason(Why.NAME_REFUSED)

    write(manifest.tree, "")
    date_copy(reader, manifest.ages, target, links + files, compiled)
    for path in sorted(manifest.empty_folders):
        destination = os.path.join(target, path)
        if os.path.basename(path) in GIT_SPELLINGS and folds_case(target):
            continue
        if path.rpartition("/")[0] in folders and not os.path.lexists(destination):
            os.mkdir(destination, 0o700)
            folders[path] = destination
    for path, destination in sorted(folders.items(), reverse=True)[:-1]:
        os.chmod(destination, manifest.mode(path, FOLDER))
    return copied


def create_file(path: str, data: bytes, mode: int, folder: int | None = None) -> None:
    with open(os.open(path, _CREATE, 0o600, dir_fd=folder), "wb") as file:
        file.write(data)
        os.fchmod(file.fileno(), mode)
