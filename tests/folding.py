"""A FUSE file system that keeps names as given and compares them without case or Unicode form, as APFS does.

python folding.py STORAGE MOUNT_POINT [linux]

With `linux`, a rename from one spelling of a name to another does nothing, as on ext4 with casefold.
"""

import os
import shutil
import subprocess
import sys
import unicodedata
from contextlib import contextmanager

from support import need, wait_for


@contextmanager
def mounted(place, *options):
    need(os.access("/dev/fuse", os.W_OK) and shutil.which("fusermount3"), "FUSE is missing")
    storage = place.with_name(f"{place.name}-storage")
    for folder in (storage, place):
        folder.mkdir(exist_ok=True)
    with subprocess.Popen([sys.executable, __file__, storage, place, *options]) as server:
        try:
            wait_for(lambda: os.path.ismount(place) or server.poll() is not None)
            need(os.path.ismount(place), "FUSE cannot mount here")
            yield
        finally:
            subprocess.run(["fusermount3", "-uqz", place], check=False)
            server.kill()


def key(name):
    return unicodedata.normalize("NFKD", name.upper())


def serve(storage, place, flavour=""):
    import mfusepy

    def stored(path):
        if path == "/":
            return storage
        holder, name = stored(os.path.dirname(path)), os.path.basename(path)
        return f"{holder}/{ {key(each): each for each in os.listdir(holder)}.get(key(name), name) }"

    def passed_on(function):
        return staticmethod(lambda path, *args: function(stored(path), *args))

    class Folding(mfusepy.Operations):
        use_ns = True
        mkdir, rmdir, unlink = passed_on(os.mkdir), passed_on(os.rmdir), passed_on(os.unlink)
        chmod, readlink, open = passed_on(os.chmod), passed_on(os.readlink), passed_on(os.open)
        chown = passed_on(os.lchown)
        symlink = passed_on(lambda path, to: os.symlink(to, path))
        create = passed_on(lambda path, mode, *_: os.open(path, os.O_CREAT | os.O_RDWR, mode))
        truncate = passed_on(lambda path, size, *_: os.truncate(path, size))
        utimens = passed_on(lambda path, times: os.utime(path, ns=times))

        def readdir(self, path, handle):
            found = {entry.name: entry.stat(follow_symlinks=False) for entry in os.scandir(stored(path))}
            return [(name, {"st_ino": s.st_ino, "st_mode": s.st_mode}, 0) for name, s in found.items()]

        def getattr(self, path, handle=None):
            status = os.lstat(stored(path))
            fields = {f"st_{each}": f"st_{each}" for each in ("mode", "size", "ino", "nlink", "uid", "gid")}
            fields |= {f"st_{each}time": f"st_{each}time_ns" for each in "amc"}
            return {name: getattr(status, field) for name, field in fields.items()}

        def statfs(self, path):
            return {"f_bsize": 4096, "f_frsize": 4096, "f_bavail": 1 << 20, "f_namemax": 255}

        def read(self, path, size, offset, handle):
            return os.pread(handle, size, offset)

        def write(self, path, data, offset, handle):
            return os.pwrite(handle, data, offset)

        def release(self, path, handle):
            os.close(handle)

        def rename(self, old, new):
            old, to = stored(old), stored(new)
            if old == to and flavour != "linux":
                to = f"{os.path.dirname(to)}/{os.path.basename(new)}"
            os.rename(old, to)

    uncached = dict.fromkeys(("entry_timeout", "attr_timeout", "negative_timeout"), 0)
    mfusepy.FUSE(Folding(), place, foreground=True, nothreads=True, use_ino=True, **uncached)


if __name__ == "__main__":
    serve(*sys.argv[1:])
