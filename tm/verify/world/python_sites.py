"""Have the Pythons of a check run the file that TM_PYTHON_STARTUP names, whatever PYTHONPATH holds.

Python runs the `.pth` files of its site folders as it starts. The line that goes there does nothing unless
the variable is set, so it can stay in a setup that is kept for other runs.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tm_sandbox.protocol import Share

VARIABLE = "TM_PYTHON_STARTUP"
_CODE = f"""path = os.environ.get({VARIABLE!r}, "")
if os.path.isfile(path):
    with open(path) as file:
        exec(file.read())"""
_LINE = f"import os; exec({_CODE!r}, {{'os': os}})\n"
_VERSIONS = [f"3.{minor}" for minor in range(7, 20)]
_SITES = "lib/python3*/site-packages"
_RUNNER_PACKAGES = ("_pytest/__init__.py", "django/test/__init__.py")
_MOST_FOLDERS = 3000


def add_to_own_sites(scratch: Path, layers: Sequence[Share], *, after_setup: bool) -> None:
    """Write the line to the job's user site, and to each virtual environment that setup has made."""
    home = scratch / "home"
    sites = [(home, f".local/lib/python{version}/site-packages") for version in _VERSIONS]
    if sys.platform == "darwin":
        sites += [(home, f"Library/Python/{version}/lib/python/site-packages") for version in _VERSIONS]
    if after_setup:
        roots = [scratch / "copy", home, scratch / "tmp"]
        roots += [layer.source for layer in layers if (layer.source / "pyvenv.cfg").exists()]
        for root in roots:
            found = (site for folder in _virtual_environments(root) for site in folder.glob(_SITES))
            sites += [(root, str(site.relative_to(root))) for site in found]
    for root, site in sites:
        path = Path(os.path.realpath(root.parent), root.name, site, "tm-results.pth")
        if os.path.realpath(path) == str(path):  # A link that setup left must not lead tm to write outside.
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("x") as file:
                    file.write(_LINE)


def stand_ins(shown: Iterable[Path]) -> dict[Path, bytes]:
    """Give the test runners that are installed in these folders of this computer, with the line added.

    Those folders are read-only and can get no new file, but a sandbox can show one file in place of another.
    """
    prefixes = {folder.parent if folder.name == "lib" else folder for folder in shown}
    found = {}
    for site in (site for prefix in prefixes for site in prefix.glob(_SITES)):
        for name in _RUNNER_PACKAGES:
            with suppress(OSError):
                found[site / name] = (site / name).read_bytes() + f"\n{_LINE}".encode()
    return found


def _virtual_environments(root: Path) -> Iterator[Path]:
    """Look through the folders nearest the root first, following no link."""
    folders = [] if root.is_symlink() else [str(root)]
    for folder in islice(folders, _MOST_FOLDERS):  # It grows meanwhile.
        if os.path.exists(f"{folder}/pyvenv.cfg"):
            yield Path(folder)
        elif not folder.endswith(("/.git", "/node_modules")):
            with suppress(OSError), os.scandir(folder) as entries:
                folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
