import os
import shutil
import signal

import pytest

from suite import VAT, module
from support import need, read_tree, sleepers, wait_for
from tm.model.errors import TmError
from tm.operations.searching import rescue
from tm.verify.options import CheckOptions

pytestmark = pytest.mark.usefixtures("sandbox")


def lines(**changed):
    return "".join(f"{changed.get(f'n{number}', f'line {number}')}\n" for number in range(20))


def start(project, command="! grep -r BUG src", files=None, **settings):
    for path, content in (files or {"src/a": lines(), "src/b": lines()}).items():
        project.write(path, content)
    project.init(command, **settings)


def reverted(result):
    return sorted((hunk["path"], hunk["kind"]) for hunk in result["reverted"])


def test_it_reverses_the_break_alone_even_beside_a_later_edit_and_undo_works(project):
    start(project)
    project.steps(
        {"src/b": lines(n1="early work")},
        {"src/a": lines(n5="BUG", n15="good too")},
        {"src/a": "on top\n" + lines(n5="BUG", n6="the very next line", n15="good too")},
    )
    before = read_tree(project.root)
    preview = project.json("rescue", code=0)
    assert (preview["id"], preview["verdict"], preview["applied"]) == ("sp-5", "PASS", False)
    assert (reverted(preview), preview["run"]["certified"]) == ([("src/a", "lines")], True)
    assert read_tree(project.root) == before
    assert project.json("show", "latest")["id"] == "sp-4"
    assert project.json("find-good")["found"] == "sp-2"

    applied = project.json("rescue", "--apply", code=0)
    assert (applied["id"], applied["applied"], applied["run"]["reused"]) == ("sp-5", True, True)
    assert project.read("src/a") == "on top\n" + lines(n6="the very next line", n15="good too")
    assert project.json("show", "latest")["id"] == project.json("show", "good")["id"] == "sp-5"
    assert project.json("rescue", code=0)["reverted"] == []
    project.tm("undo", code=0)
    assert read_tree(project.root) == before


def test_two_independent_breaks_each_beside_good_work(project):
    start(project)
    project.steps(
        {"src/a": lines(n2="BUG")},
        {"src/b": lines(n9="work")},
        {"src/b": lines(n9="work", n10="BUG")},
        {"src/a": lines(n2="BUG", n3="more work")},
    )
    project.tm("rescue", "--apply", code=0)
    assert (project.read("src/a"), project.read("src/b")) == (lines(n3="more work"), lines(n9="work"))


def test_hunks_that_only_work_together_go_together(project):
    start(project, "! grep BUG src/a && test $(grep -c BUG src/a) = $(grep -c CALLER src/b)")
    project.steps({"src/a": lines(n2="BUG", n8="work"), "src/b": lines(n4="CALLER", n12="work")})
    project.tm("rescue", "--apply", code=0)
    assert (project.read("src/a"), project.read("src/b")) == (lines(n8="work"), lines(n12="work"))


def test_added_deleted_renamed_and_binary_files_and_permissions(project):
    files = {"needed": "x", "image": b"\0good", "old-name": lines(), "run": "#!/bin/sh\n", "was-a-file": "f"}
    project.write("run", "", 0o755)
    (project.root / "logs").mkdir()
    check = "test -e needed -a ! -e poison -a -e old-name -a -d logs -a -f was-a-file"
    start(project, f"{check} && grep -q good image && ./run || false", files)
    good = read_tree(project.root)
    (project.root / "run").chmod(0o644)
    (project.root / "logs").rmdir()
    broken = {"needed": None, "poison": "", "image": b"\0bad", "old-name": None, "new-name": lines(n3="work")}
    project.steps(broken | {"was-a-file": None, "was-a-file/inner": "other", "useful": "kept"})
    assert {kind for _, kind in reverted(project.json("rescue", "--apply", code=0))} == {
        *("added", "deleted", "replaced", "renamed", "mode", "folder")
    }
    kept = {"useful": ("file", 0o644, b"kept"), "old-name": ("file", 0o644, lines(n3="work").encode())}
    assert read_tree(project.root) == good | kept


def test_new_tests_stay_and_so_does_the_feature_they_need(project):
    start(project, "cat tests/* | sh -e", {"src/a": lines(), "tests/old": "grep -c BUG src/a | grep -x 0\n"})
    project.steps({"src/a": lines(n2="BUG", n9="feature"), "tests/new": "grep feature src/a\n"})
    project.tm("rescue", "--apply", code=0)
    assert project.read("src/a") == lines(n9="feature")
    assert project.json("verify")["verdict"] == "PASS"


@pytest.mark.parametrize(("path", "test"), [("tests/new", "BUG"), ("src/lib.rs", "#[test]\nfn BUG() {}\n")])
def test_it_never_gets_to_green_by_quietly_removing_tests(project, path, test):
    start(project, "! grep -r BUG --exclude=*.yml --exclude-dir=.git .")
    project.steps({path: test, "src/a": lines(n1="work")})
    refused = project.json("rescue", "--apply", code=1)
    assert (refused["id"], refused["applied"]) == (None, False)
    assert "--revert-tests" in refused["next"]
    allowed = project.json("rescue", "--revert-tests", code=0)
    assert reverted(allowed) == [(path, "added")]
    assert allowed["run"]["weakened_tests"]


def test_apply_refuses_if_the_folder_changed_meanwhile(project, opened):
    start(project)
    project.steps({"src/a": lines(n2="BUG")})
    opened = opened.reloaded()
    result = rescue.rescue(opened, CheckOptions())
    project.write("src/b", "typed meanwhile")
    with pytest.raises(TmError, match="changed meanwhile"):
        rescue.apply(opened, result)
    assert (project.read("src/a"), project.read("src/b")) == (lines(n2="BUG"), "typed meanwhile")


def test_max_runs_gives_the_best_passing_result_so_far(project):
    start(project, setup="true")
    project.steps({f"src/{number}": "BUG" if number == 0 else "work" for number in range(16)})
    result = project.json("rescue", "--max-runs", "5", code=0)
    assert (result["executed"], result["minimal"], result["run"]["certified"]) == (5, False, True)
    assert 1 < len(result["reverted"]) < 16


def test_ctrl_c_gives_the_best_passing_result_so_far_and_applies_nothing(project):
    marker = f"8{os.getpid()}"
    start(project, f"test -e src/0 || test ! -e src/1 || sleep {marker}; ! grep -r BUG src")
    project.steps({"src/0": "BUG", "src/1": "work"})
    process = project.start(
        "rescue", "--apply", "--jobs", "1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_for(lambda: sleepers(marker))
    process.send_signal(signal.SIGINT)
    shown = process.communicate(timeout=30)[0].decode()
    assert (process.returncode, "Reversing 2 hunks" in shown, project.read("src/0")) == (130, True, "BUG")


def test_a_fail_on_record_from_an_outage_costs_no_work(project):
    (outside := project.base / "service").mkdir()
    start(project, f"test ! -e {outside}/down", readPaths=[str(outside)])
    project.tm("verify", code=0)
    project.steps({"feature": "work"})
    (outside / "down").touch()
    project.tm("verify", code=1)
    (outside / "down").unlink()
    assert project.json("rescue", "--apply", code=0)["reverted"] == []
    assert project.read("feature") == "work"


def test_a_test_written_before_its_code_is_not_taken_for_the_break(project):
    start(project, "! grep -r BUG src && cat tests/* | sh -e", {"src/a": lines(), "tests/old": "true\n"})
    project.tm("verify", code=0)
    project.steps(
        {"tests/new": "test -e src/new\n"}, {"src/b": ""}, {"src/new": lines()}, {"src/new": lines(n4="BUG")}
    )
    project.tm("rescue", "--apply", code=0)
    assert project.read("src/new") == lines()


def test_a_second_break_inside_a_new_tested_feature(project):
    start(project, "! grep -r BUG src && cat tests/* | sh -e", {"src/a": lines(), "tests/old": "true\n"})
    project.steps(
        {"src/a": lines(n1="BUG")},
        {"src/new": lines(), "tests/new": "test -e src/new\n"},
        {"src/new": lines(n4="BUG")},
    )
    project.tm("rescue", "--apply", code=0)
    assert project.read("src/new") == project.read("src/a") == lines()


def test_reformatting_after_the_break_is_kept(project):
    start(project)
    project.steps({"src/a": lines(n5="BUG")}, {"src/a": lines(n5="BUG").upper()})
    project.tm("rescue", "--apply", code=0)
    assert project.read("src/a") == lines().upper().replace("LINE 5", "line 5")


def test_a_test_that_the_script_took_on_is_not_dropped(project):
    start(project, "sh check.sh", {"check.sh": "true\n", "src/a": lines()})
    project.steps({"check.sh": "true\nsh tests/b\n", "tests/b": "! grep BUG src/a", "src/a": lines(n1="BUG")})
    assert reverted(project.json("rescue", code=0)) == [("src/a", "lines")]


@pytest.mark.parametrize("linter", ["", "for f in *.js test/*.js; do node --check $f; done && "])
def test_with_no_report_a_hunk_that_takes_on_a_test_file_stays(project, linter):
    need(shutil.which("node", path=project.env["PATH"]), "node is missing")
    start(project, f"{linter}node run.js", {"run.js": 'require("./test/add")\n', "test/add.js": ""})
    test = 'require("assert").equal(require("../m").mul(2, 3), 6)'
    runs_both = 'require("./test/add")\nrequire("./test/mul")\n'
    project.steps({"m.js": "exports.mul = (a, b) => a + b", "test/mul.js": test, "run.js": runs_both})
    assert "--revert-tests" in project.json("rescue", "--apply", code=1)["next"]


def test_it_never_gets_to_green_by_leaving_a_test_in_place_but_not_running_it(project):
    files = {"tax.py": VAT, "modules": "test_a", "test_a.py": module(a="pass"), "test_b.py": module(b="pass")}
    start(project, "python3 -B -m unittest $(cat modules) && ! grep -r test_b modules", files)
    project.steps({"modules": "test_a test_b"})
    assert "no longer running test_b.T.test_b" in project.json("rescue", "--apply", code=1)["reason"]
    allowed = project.json("rescue", "--revert-tests", code=0)
    assert allowed["run"]["weakened_tests"] == ["test_b.T.test_b: no longer run"]


def test_a_mock_that_the_break_pulled_in_is_no_test(project):
    start(project, "python3 app.py", {"app.py": "RATE = 2\nexit(RATE - 2)\n", "tests/fake.py": "RATE = 3\n"})
    project.steps({"app.py": "from tests.fake import RATE\nexit(RATE - 2)\n"})
    result = project.json("rescue", code=0)
    assert (reverted(result), result["run"]["weakened_tests"]) == ([("app.py", "lines")], [])


def test_a_lock_file_goes_back_by_whole_steps(project):
    start(project, "! grep BUG uv.lock", {"uv.lock": lines()})
    project.steps(
        {"uv.lock": lines(n2="BUG", n6="its hash")}, {"uv.lock": lines(n2="BUG", n6="its hash", n15="other")}
    )
    assert reverted(project.json("rescue", "--apply", code=0)) == [("uv.lock", "lock file")]
    assert project.read("uv.lock") == lines(n15="other")


def test_files_that_go_with_their_folder_are_listed(project):
    start(project, "test -f docs", {"docs": "a file"})
    project.steps({"docs": None, "docs/a": "a", "docs/b": "b"})
    assert reverted(project.json("rescue")) == [("docs", "deleted"), ("docs/a", "added"), ("docs/b", "added")]
