"""Write a version into an empty folder, checking every byte against its hash."""

import errno
import os

from tm.model.errors import DamagedError, MissingObjectError
from tm.model.save_point import FOLDER, LINK, Manifest
from tm.store.reader import Reader

ABSENT = "absent from the store"
DAMAGED = "does not match its hash"
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW


def copy_out(reader: Reader, manifest: Manifest, target: str) -> dict[str, str]:
    """Gives the paths that could not be written, each with the reason.

    Every name is created exclusively and only folders made here are entered, so no link is followed.
    """
    gaps: dict[str, str] = {}
    folders = {"": target}

    def write(tree: str, prefix: str) -> None:
        for name, entry in reader.tree(tree).items():
            path = prefix + name
            destination = os.path.join(target, path)
            try:
                if entry.kind == FOLDER:
                    os.mkdir(destination, 0o700)
                    folders[path] = destination
                    write(entry.oid, path + "/")
                elif entry.kind == LINK:
                    os.symlink(reader.blob(entry.oid), os.fsencode(destination))
                else:
                    create_file(destination, reader.blob(entry.oid), manifest.mode(path, entry.kind))
            except MissingObjectError:
                gaps[path] = ABSENT
            except DamagedError:
                gaps[path] = DAMAGED
            except FileExistsError:
                gaps[path] = "the same name as another on this file system"
            except OSError as error:
                if error.errno not in (errno.ENAMETOOLONG, errno.EILSEQ):
                    raise
                gaps[path] = "a name that cannot be written here"

    write(manifest.tree, "")
    for path in sorted(manifest.empty_folders):
        destination = os.path.join(target, path)
        if path.rpartition("/")[0] in folders and not os.path.lexists(destination):
            os.mkdir(destination, 0o700)
            folders[path] = destination
    for path, destination in sorted(folders.items(), reverse=True)[:-1]:
        os.chmod(destination, manifest.mode(path, FOLDER))
    return gaps


def create_file(path: str, data: bytes, mode: int, folder: int | None = None) -> None:
    with open(os.open(path, _CREATE, 0o600, dir_fd=folder), "wb") as file:
        file.write(data)
        os.fchmod(file.fileno(), mode)
