"""Rescue on four regressions between published releases, each with a check of one line.

The project's own suite is the approved check, so it has the last word on any result.
"""

import os
import shlex
import shutil
from typing import NamedTuple

from bench import Workspace, report
from published import Shelf


class Regression(NamedTuple):
    good: str
    bad: str
    check: str
    at_fault: str
    """The file."""


REGRESSIONS = {
    "Jinja2": Regression(
        "2.11.3", "3.0.0", "import jinja2; hash(jinja2.Environment().parse('x'))", "src/jinja2/nodes.py"
    ),
    "click": Regression(
        "8.2.0",
        "8.2.1",
        "import click, click.testing as t; "
        "c = click.command()(click.argument('f', type=click.File())(lambda f: [l for l in f])); "
        "assert t.CliRunner().invoke(c, ['-'], input='a').exit_code == 0",
        "src/click/testing.py",
    ),
    "packaging": Regression(
        "21.3",
        "22.0",
        "from packaging.markers import Marker; "
        "assert Marker('extra == \"a\"').evaluate({'extra': None}) is False",
        "packaging/markers.py",
    ),
    "tomlkit": Regression(
        "0.11.1",
        "0.11.2",
        "import tomlkit, copy; a = tomlkit.parse('a=[\\n# c\\n1,\\n]')['a']; "
        "assert list.__len__(copy.copy(a)) == 1",
        "tomlkit/items.py",
    ),
}
_SLOW_OR_NEEDING_DATA = (
    "test_version.py",
    "test_specifiers.py",
    "test_toml_tests.py",
    "test_toml_spec_tests.py",
)


def measure(base):
    shelf = Shelf(base)
    shelf.pip("pytest==7.4.4", "markupsafe==2.0.1", "pyparsing==3.0.9", "pretend==1.0.9", "pyyaml==6.0.2")
    for name in os.environ.get("ONLY", "").split() or REGRESSIONS:
        case, project = REGRESSIONS[name], Workspace(base, name)
        project.run("git", "init", "-q")
        for version in (case.good, case.bad):
            project.run("git", "rm", "-rq", "--ignore-unmatch", ".")
            shutil.copytree(shelf.source(f"{name}=={version}"), project.root, dirs_exist_ok=True)
            project.commit()
        python = f"PYTHONPATH=src:. {shelf.python}"
        left_out = " ".join(f"--ignore tests/{file}" for file in _SLOW_OR_NEEDING_DATA)
        project.init(command=f"{python} -m pytest -q {left_out}", readPaths=[str(shelf.tools)])
        check = f"{python} -c {shlex.quote(case.check)}"
        result = project.tm("rescue", "--good", "git:HEAD~1", "--command", check, "--jobs", "1", check=False)
        cause = [f"{hunk['path']}:{hunk['line']}" for hunk in result["cause"]]
        assert any(place.startswith(case.at_fault) for place in cause), result
        detail = f"({', '.join(cause[:6])}. {result['reason']})"
        report(f"{name} {case.good} to {case.bad}", result["executed"], "runs", at_most=25, detail=detail)
