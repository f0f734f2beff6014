import subprocess

import pytest

from agent import Claude, settle
from support import Project, read_tree
from tm.operations.diff import diff
from tm.operations.sharing.for_agent import for_agent
from tm.store import save_points
from tm.tui.lines import difference

TEXT = "".join(f"rate_{number} = {number}\n" for number in range(30))
BEFORE = {"money.py": TEXT, 'odd "é".bin': b"\0\1" * 200, "gone.txt": "unlike any other\n"}
AFTER = dict.fromkeys(BEFORE) | {"lib/currency.py": TEXT + "more = 1\n", "plain.bin": b"\0\1" * 200}


@pytest.fixture
def renamed(project):
    project.configure()
    project.steps(BEFORE, AFTER)
    return project


def test_diff_and_show_give_a_rename_as_one_file(renamed, opened):
    files = renamed.json("diff", "1", "2")["files"]
    assert [(f.get("former_path"), f["path"], f["status"], f["added"]) for f in files[:2]] == [
        (None, "gone.txt", "deleted", 0),
        ("money.py", "lib/currency.py", "renamed", 1),
    ]
    assert [(f["former_path"], f["path"]) for f in files[2:]] == [('odd "é".bin', "plain.bin")]
    assert "renamed   money.py -> lib/currency.py  +1 -0" in renamed.tm("diff", "1", "2", "--stat").out
    assert "> money.py -> lib/currency.py" in renamed.tm("show", "2").out
    assert [file["status"] for file in renamed.json("show", "2")["changed"]] == [f["status"] for f in files]
    assert "rename from money.py\n" in for_agent(opened, diff(opened, "1", "2", []))["patch"]
    lines = difference(opened, *(save_points.get(opened.store, number) for number in (1, 2)))
    assert ("money.py -> lib/currency.py  renamed, +1 -0", "bold") in lines


def test_one_side_of_a_rename_is_an_addition(renamed):
    assert [file["status"] for file in renamed.json("diff", "1", "2", "--", "lib")["files"]] == ["added"]


@pytest.mark.parametrize("folder", ["top", "top/apps/web shop"])
def test_a_patch_with_renames_applies(tmp_path, folder):
    project = Project(tmp_path, folder)
    project.git("init", "-q", cwd=tmp_path / "top")
    project.configure()
    project.steps(BEFORE)
    wanted = read_tree(project.root)
    project.steps(AFTER)
    with project.opened() as opened:
        patch = diff(opened, "2", "1", [], appliable=True).patch
    assert patch.count("\nrename from ") == 2
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path / "top", check=True)
    assert read_tree(project.root) == wanted


def test_an_export_shows_a_rename(project):
    project.write("money.py", TEXT)
    project.init("true")
    claude = Claude(project)
    claude.prompt("Rename it")
    claude.shell("mv money.py currency.py")
    claude.stop()
    settle(project)
    for kind in ("text", "markdown"):
        assert "money.py -> currency.py" in project.tm("export", "--format", kind, code=0).out
    (file,) = (
        file for step in project.tm("export", "--format", "json").json["steps"] for file in step["files"]
    )
    assert (file["former_path"], file["path"], file["status"]) == ("money.py", "currency.py", "renamed")
