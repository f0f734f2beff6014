"""A small project to try tm on, and the steps that break it."""

import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tm.model.errors import UsageError
from tm.operations.approve import Proposal, approve, propose
from tm.operations.project import Project, open_project
from tm_sandbox import backends, folders

_CART = '''\
"""A shopping cart."""

TAX = 0.2


def subtotal(prices):
    return sum(prices)


def total(prices):
    return round(subtotal(prices) * (1 + TAX), 2)
'''
_TESTS = """\
import unittest

import cart


class CartTest(unittest.TestCase):
    def test_subtotal(self):
        self.assertEqual(cart.subtotal([2, 3]), 5)

    def test_rounding(self):
        self.assertEqual(cart.total([0.99, 1.49]), 2.98)
"""


class Step(NamedTuple):
    """Replace `old` with `new` in a file; with no `old`, add to its end."""

    note: str
    path: str
    old: str
    new: str

    def apply(self, root: str) -> None:
        file = Path(root, self.path)
        text = file.read_text() if file.exists() else ""
        file.write_text(text.replace(self.old, self.new) if self.old else text + self.new)


STEPS = (
    Step(
        "add discounts",
        "cart.py",
        "",
        "\n\ndef discount(price, percent):\n    return price * (1 - percent / 100)\n",
    ),
    Step("add dark mode", "theme.py", "", 'THEMES = {"light": "#ffffff", "dark": "#111111"}\n'),
    Step("tidy the totals", "cart.py", "(1 + TAX), 2)", "(1 + TAX))"),
    Step(
        "add free shipping",
        "cart.py",
        "",
        "\n\ndef shipping(prices):\n    return 0 if subtotal(prices) > 50 else 5\n",
    ),
    Step("write the README", "README.md", "", "# Shop\n\nA cart with discounts and free shipping.\n"),
)


@contextmanager
def demo_project(directory: str | None) -> Iterator[tuple[Project, Proposal]]:
    """In a temporary folder with a store of its own, or kept in `directory` with the user's store."""
    if directory:
        root = Path(directory).resolve()
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise UsageError(f"{directory} is not empty.", "Name a new folder.")
        with _built(root) as built:
            yield built
        return
    base, before = Path(tempfile.mkdtemp(prefix="tm-demo-")).resolve(), os.environ.get("TM_HOME")
    os.environ["TM_HOME"] = str(base / "store")
    try:
        with _built(base / "shop") as built:
            yield built
    finally:
        os.environ["TM_HOME"] = before or ""
        folders.remove(base)


@contextmanager
def _built(root: Path) -> Iterator[tuple[Project, Proposal]]:
    import yaml

    root.mkdir(parents=True, exist_ok=True)
    (root / "cart.py").write_text(_CART)
    (root / "test_cart.py").write_text(_TESTS)
    python = Path(sys.executable).resolve()
    sandboxed = backends.create(backends.native()).probe() is None
    verify = {
        "command": f"{shlex.quote(str(python))} -m unittest",
        "network": "deny" if sandboxed else "allow",
        "readPaths": [sys.base_prefix],
    }
    (root / "timemachine.yml").write_text(yaml.safe_dump({"version": 1, "verify": verify}, sort_keys=False))
    with open_project(str(root)) as project:
        proposal = propose(project)
        yield approve(project, proposal), proposal
