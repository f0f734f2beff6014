import hashlib
import signal

import pytest

from support import Project, wait_for

pytestmark = pytest.mark.usefixtures("sandbox")


def history(project, *scripts, **settings):
    project.write("check.sh", scripts[0])
    project.init(**settings)
    for script in scripts[1:]:
        project.write("check.sh", script)
        project.save()


def verdicts(result):
    return [(run["id"], run["verdict"]) for run in result["tried"]]


def test_it_goes_newest_first_past_everything_but_pass(project):
    history(project, "exit 0", "exit 0 # newer", "kill -9 $$", "exit 1")
    project.write("big", b"x" * (6 << 20))
    result = project.json("find-good", code=0)
    assert result["found"] == "sp-2"
    assert verdicts(result) == [("sp-5", "INCOMPLETE"), ("sp-4", "FAIL"), ("sp-3", "ERROR"), ("sp-2", "PASS")]
    assert "Could not be tested: sp-5 (INCOMPLETE), sp-3 (ERROR)" in project.tm("find-good").out
    assert project.json("show", "good")["id"] == "sp-2"


def test_equal_content_runs_once(project):
    history(project, "exit 0", "kill -9 $$", "exit 1", "kill -9 $$", "exit 1")
    result = project.json("find-good", "--jobs", "1")
    assert [run["reused"] for run in result["tried"]] == [False, False, True, True, False]
    assert result["executed"] == 3


def test_an_interrupted_search_keeps_its_verdicts(project):
    history(project, "sleep 60", "exit 1")
    process = project.start("find-good", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: project.json("log")["entries"][0]["action"] == "run")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=30)
    assert process.returncode == 130
    assert [row["verdict"] for row in project.json("timeline")["save_points"]] == ["FAIL", None]


def test_it_goes_on_into_commits_made_before_tm_was_installed(project):
    commits = []
    for script in ("exit 0", "exit 0 # newer", "exit 1", "exit 2"):
        project.write("check.sh", script)
        commits.append(project.commit())
    project.init()
    limited = project.json("find-good", "--limit", "2", code=1)
    assert limited["found"] is None
    assert "--limit" in limited["likely_cause"]
    assert "network" not in limited["likely_cause"]
    found = project.json("find-good", code=0)["found"]
    assert found == f"git:{commits[1][:12]}"
    assert project.json("verify", found, code=0)["id"] == found


def test_commits_of_a_project_in_a_subfolder_hold_only_that_folder(tmp_path):
    project = Project(tmp_path.resolve(), "mono/app")
    project.git("init", "-q", cwd=project.root.parent)
    project.write("check.sh", "test ! -e app")
    project.git("add", "-A")
    project.git("commit", "-qm", "works")
    project.write("check.sh", "exit 1")
    project.init()
    assert project.json("find-good", code=0)["found"].startswith("git:")


def test_submodule_and_lfs_content_is_used_where_it_can_be_had_and_else_is_a_gap(project):
    library = Project(project.base, "library")
    library.write("lib.sh", "true")
    library.commit()
    project.commit()
    project.git("submodule", "add", library.root, "lib")
    oid = hashlib.sha256(b"large").hexdigest()
    project.write("model.bin", f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n")
    project.commit()
    project.init("sh lib/lib.sh && test $(cat model.bin) = large")
    assert "model.bin" in project.json("verify", "git:HEAD", code=2)["reason"]
    project.write(f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}", "large")
    project.tm("verify", "git:HEAD", code=0)
    project.git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    project.git("commit", "-qm", "a commit that the submodule lacks")
    assert "lib (submodule" in project.json("verify", "git:HEAD", code=2)["reason"]
