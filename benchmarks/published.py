"""Published projects to measure on. They are downloaded from your package registries when first needed."""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from bench import Workspace


class Shelf:
    """The downloads and the tools that one benchmark's projects share."""

    def __init__(self, base):
        self.base = base
        self.tools = base / "tools"
        """Test runners and dependencies, ready to use. A check needs this among its `readPaths`."""
        self.python = self.tools / "python/bin/python"
        self.node_bin = self.tools / "node_modules/.bin"

    def pip(self, *requirements):
        if not self.python.exists():
            _run(sys.executable, "-m", "venv", self.tools / "python")
        _run(self.python, "-m", "pip", "install", *requirements)

    def npm(self, *packages):
        self.tools.mkdir(exist_ok=True)
        if not (manifest := self.tools / "package.json").exists():
            manifest.write_text(json.dumps({"private": True, "allowScripts": {"bun": True}}))
        _run("npm", "install", "--prefix", self.tools, "--no-package-lock", *packages)

    def source(self, release):
        """Unpack `name==version` from PyPI, `name@version` from npm, or a crate that Debian ships."""
        folder = self.base / "sources" / release.replace("/", "-")
        if not folder.exists() and release.startswith("librust-"):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.base) as scratch:
                _run("apt-get", "download", release, cwd=scratch)
                _run("dpkg", "--extract", next(Path(scratch).glob("*.deb")), scratch)
                next(Path(scratch, "usr/share/cargo/registry").iterdir()).rename(folder)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.base) as scratch:
                download = sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary"
                fetch = (*download, release.partition("==")[0]) if "==" in release else ("npm", "pack")
                _run(*fetch, release, cwd=scratch)
                with tarfile.open(next(Path(scratch).glob("*gz"))) as archive:
                    archive.extractall(Path(scratch, "unpacked"), filter="data")
                next(Path(scratch, "unpacked").iterdir()).rename(folder)
        return folder

    def project(self, name, release):
        project = Workspace(self.base, name)
        shutil.copytree(self.source(release), project.root, dirs_exist_ok=True)
        return project


def _run(*argv, cwd=None):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
