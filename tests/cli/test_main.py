import json

import pytest

pytestmark = pytest.mark.usefixtures("sandbox")


def test_commands_work_from_a_subfolder_and_from_elsewhere(project):
    project.write("src/a.txt")
    project.init("test -f src/a.txt")
    assert project.json("verify", cwd=project.root / "src")["verdict"] == "PASS"
    assert project.json("status", "-C", project.root, cwd="/")["approved"]
    assert json.loads(project.tm("-C", project.root, "status", "--json", cwd="/").out)["approved"]


def test_errors_have_their_exit_codes_and_are_json_when_asked(project):
    assert project.json("status", code=0)["initialized"] is False
    assert "error" in project.json("save", code=64)
    assert project.json("verify", code=3)["verdict"] == "BLOCKED"
    project.init("true")
    for args in (["verify", "sp-9"], ["verify", "banana"], ["verify", "--nope"], ["show", "-C", "absent"]):
        assert "error" in project.json(*args, code=64)
    project.write("timemachine.yml", "verify:\n  comand: x\n")
    assert "line 2" in project.json("status", code=64)["error"]
