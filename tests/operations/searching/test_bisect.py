import shlex

import pytest

pytestmark = pytest.mark.usefixtures("sandbox")


def scripts(project, first, *later, **settings):
    project.write("app.sh", first)
    project.init("sh app.sh", **settings)
    project.steps(*({"app.sh": f"{script} # {number}"} for number, script in enumerate(later)))


def test_it_gallops_back_and_names_the_culprit_with_its_note_and_diff(project):
    scripts(project, "true", "true", "true")
    project.write("app.sh", "exit 1")
    project.save("tidy up")
    project.steps(*({f"later-{number}": ""} for number in range(5)))
    result = project.json("bisect", code=0)
    assert (result["outcome"], result["first_bad"], result["last_good"]) == ("found", "sp-4", "sp-3")
    assert (result["candidates"], result["cause"]["note"]) == (["sp-4"], "tidy up")
    assert "+exit 1" in result["diff"]["patch"]
    assert result["run"]["certified"]


def test_an_untestable_neighbour_gives_a_range(project):
    scripts(project, "true", "kill -9 $$", "false", "false")
    result = project.json("bisect", "--good", "1", code=0)
    assert (result["outcome"], result["first_bad"], result["candidates"]) == ("range", None, ["sp-2", "sp-3"])


def test_both_ends_failing_or_passing_gives_no_culprit(project):
    scripts(project, "false", "false", "true")
    for ends in (["--good", "1", "--bad", "2"], ["--bad", "2"], []):
        result = project.json("bisect", *ends, code=1)
        assert (result["outcome"], result["first_bad"]) == ("inconclusive", None)
    project.tm("bisect", "--good", "3", "--bad", "1", code=64)


def test_after_repeated_breaks_it_starts_from_the_newest_pass(project):
    scripts(project, "true", "false", "true", "false")
    assert project.json("find-good")["found"] == "sp-3"
    assert project.json("bisect")["first_bad"] == "sp-4"


def test_it_hunts_a_hang_and_a_broken_install(project):
    scripts(project, "true", "true", "sleep 60", timeoutSeconds=0.7, setup="test ! -e broken")
    assert project.json("bisect", "--good", "1", "--jobs", "1", code=0)["first_bad"] == "sp-3"
    project.steps({"app.sh": "true"}, {"broken": ""}, {"other": ""})
    assert project.json("bisect", "--good", "4", code=0)["first_bad"] == "sp-5"


# The download cache outlives a run, so this setup can count them.
COUNTING = "cd ~/.npm/_cacache; echo >> runs; cat runs > ~/runs"
SOMETIMES = "test $(( $(wc -l < ~/runs) % 3 )) != 1"


def test_a_break_that_comes_and_goes_is_found_with_its_rates_and_marked_on_the_timeline(project):
    scripts(project, "true", "true", SOMETIMES, SOMETIMES, setup=COUNTING)
    result = project.json("bisect", "--good", "1", "--jobs", "1", "--fresh", code=0)
    assert result["flakiness"], result
    before, since = result["flakiness"]["before"], result["flakiness"]["since"]
    assert (result["first_bad"], result["confidence"] > 0.98) == ("sp-3", True)
    assert (before["failed"], min(since.values()) > 0) == (0, True)
    assert any(row["flaky"] for row in project.json("timeline")["save_points"])


def test_a_check_that_was_always_flaky_blames_nothing(project):
    scripts(project, SOMETIMES, SOMETIMES, SOMETIMES, setup=COUNTING)
    result = project.json("bisect", "--good", "1", "--jobs", "1", "--fresh", code=1)
    assert (result["outcome"], result["first_bad"]) == ("inconclusive", None)


def test_it_names_the_change_that_mended_it(project):
    scripts(project, "true", "false", "false", "true", "true")
    result = project.json("bisect", "--fixed", code=0)
    assert (result["first_good"], result["last_bad"], result["first_bad"]) == ("sp-4", "sp-3", None)
    assert "sp-4 mended it" in project.tm("bisect", "--fixed", "--bad", "2", code=0).out
    assert "failed at sp-1" in project.json("bisect", "--fixed", "--bad", "1", code=1)["reason"]


def test_it_bisects_commits_with_merges_and_leaves_the_folder_alone(project):
    project.write("app.sh", "true")
    project.commit()
    project.git("checkout", "-qb", "side")
    project.write("side", "1")
    project.commit()
    project.write("app.sh", "false")
    culprit = project.commit("the break")
    project.write("side", "2")
    project.commit()
    project.git("checkout", "-q", "main")
    project.write("main", "1")
    good = project.commit()
    project.git("merge", "-q", "--no-edit", "side")
    project.init("sh app.sh")
    before = project.git("status", "--porcelain"), project.git("reflog")
    for ends in (["--good", f"git:{good}", "--bad", "git:HEAD"], []):
        result = project.json("bisect", *ends, code=0)
        assert (result["commit"], result["cause"]["note"]) == (culprit, "the break")
    assert (project.git("status", "--porcelain"), project.git("reflog")) == before


def test_a_good_end_on_a_release_branch_goes_by_the_merge_base(project):
    project.write("a", "ok")
    project.init("grep -q ok a")
    project.commit()
    project.git("checkout", "-qb", "release")
    project.write("VERSION", "1.0.1")
    release = project.commit()
    project.git("checkout", "-q", "main")
    commits = []
    for path, text in [("b", ""), ("a", "no"), ("c", "")]:
        project.write(path, text)
        commits.append(project.commit())
    found = project.json("bisect", "--good", f"git:{release}", "--bad", "git:HEAD", code=0)
    assert found["commit"] == commits[1]


def test_a_check_written_today_runs_on_old_versions_and_is_not_the_projects_verdict(project):
    project.init("true")
    project.steps({"value": "1"}, {"value": "2"}, {"other": ""})
    project.write("tests/new.sh", "grep -qx 1 value")
    today = ["--command", "sh tests/new.sh", "--overlay", "tests/new.sh"]
    assert project.json("verify", "2", *today, code=0)["custom"]
    assert project.json("find-good", *today)["found"] == "sp-2"
    assert project.json("bisect", *today)["first_bad"] == "sp-3"
    assert {row["verdict"] for row in project.json("timeline")["save_points"]} == {None}
    assert [hunk["path"] for hunk in project.json("rescue", *today)["reverted"]] == ["value"]
    project.tm("verify", "--overlay", "typo", code=64)
    project.configure("true", setup="touch unapproved")
    project.tm("verify", *today, code=3)


def test_where_a_new_test_is_the_culprit_both_searches_offer_to_run_it_on_older_code(project):
    project.write("tests/old", "true\n")
    project.init("cat tests/* | sh -e")
    project.steps({"bug": ""}, {"other": ""})
    project.tm("verify", code=0)
    project.steps({"tests/new": "test ! -e bug\n"})
    assert project.json(*shlex.split(project.json("bisect")["older_bug"])[1:])["first_bad"] == "sp-2"
    assert project.json("rescue", code=1)["next"].endswith("tm rescue --overlay tests/new")
    assert [h["path"] for h in project.json("rescue", "--overlay", "tests/new")["reverted"]] == ["bug"]


@pytest.mark.parametrize("said", ["FAILED test_x.py::test_a - no", "ERROR test_x.py", "syntax error"])
def test_a_break_that_has_healed_is_not_blamed_for_todays(project, said):
    today = "echo 'FAILED test_x.py::test_b - no'; false"
    scripts(project, "true", f"echo '{said}'; false", today, today)
    result = project.json("bisect", "--good", "1", code=0)
    assert (result["first_bad"], result["candidates"][-1]) == (None, "sp-3")


def test_a_change_that_was_undone_is_not_blamed_for_an_equal_failure(project):
    project.write("a", "ok\n")
    project.init("grep -q ok a && test ! -e b")
    project.tm("verify", code=0)
    project.steps({"a": "no\n"}, {"c": ""}, {"d": ""}, {"e": ""}, {"f": ""}, {"a": "ok\n"}, {"b": ""})
    assert project.json("bisect", "--jobs", "1", code=0)["first_bad"] == "sp-8"
