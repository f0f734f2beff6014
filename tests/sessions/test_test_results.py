"""What an agent and its user hear when the suite is red, flaky or slow."""

import os
import time

import pytest

from agent import Claude, settle
from suite import BROKEN_VAT, COMMAND, VAT, module, start
from support import sleepers, wait_for

pytestmark = pytest.mark.usefixtures("sandbox")


def turn(project, claude, prompt, *steps):
    """Play a turn whose steps each write some files. Gives what was said during it, and the stop's answer."""
    answers = [claude.prompt(prompt)]
    for number, files in enumerate(steps):
        call = claude.begin("Bash", command=f"{prompt} step {number}")
        for path, content in files.items():
            project.write(path, content)
        answers += [claude.answer_to_begin, claude.end(call)]
    heard = (answer.get("hookSpecificOutput", {}).get("additionalContext", "") for answer in answers)
    return "".join(heard), claude.stop()


def wait(project, seconds):
    (project.tm_home / "config.toml").write_text(f"[hooks]\nwaitSeconds = {seconds}\n")


def test_on_a_red_suite_each_regression_is_told_once_with_its_assertion_step_and_prompt(project):
    project.write("flag", "on")
    start(project, red=True, flag="self.assertEqual(open('flag').read(), 'on')")
    wait(project, 50)
    claude = Claude(project)
    assert turn(project, claude, "docs", {"README": "a"})[1] == {}
    news = turn(project, claude, "simplify", {"a": ""}, {"tax.py": BROKEN_VAT}, {"b": ""})[1]["reason"]
    assert [words in news for words in ("test_vat", "19 != 20", "simplify step 1", "prompt", "test_old")] == [
        *(True, True, True, True, False)
    ]
    assert turn(project, claude, "more docs", {"README": "b"})[1] == {}
    news = turn(project, claude, "switch", {"flag": "off"})[1]["reason"]
    assert ("test_flag" in news, "test_vat" in news) == (True, False)
    assert turn(project, claude, "mend", {"tax.py": f"{VAT}# mended"})[1] == {}
    assert "test_vat" in turn(project, claude, "again", {"tax.py": BROKEN_VAT})[1]["reason"]
    stats = project.json("stats")
    assert stats["breaks"] == 3
    assert "simplify step 1" in [
        call["command"] for call in stats["calls"] if call["why"] == "it broke the check"
    ]


def test_a_test_written_to_fail_is_mentioned_and_hides_nothing(project):
    start(project)
    wait(project, 50)
    claude = Claude(project)
    answer = turn(project, claude, "write a failing test", {"test_coupon.py": module(coupon="self.fail()")})[
        1
    ]
    assert (list(answer), "test_coupon" in answer["systemMessage"]) == (["systemMessage"], True)
    heard, answer = turn(project, claude, "tidy", {"tax.py": BROKEN_VAT})
    assert ("no break" in heard, "test_vat" in answer["reason"], "coupon" in answer["reason"]) == (
        True,
        True,
        False,
    )
    assert project.json("bisect", code=0)["cause"]["prompt"] == "tidy"
    assert [hunk["path"] for hunk in project.json("rescue", code=0)["reverted"]] == ["tax.py"]


@pytest.mark.parametrize("has_report", [True, False])
def test_a_chance_failure_blocks_nobody_and_is_no_break(project, has_report):
    (outside := project.base / "outside").mkdir()
    nap = f"0.2{os.getpid()}"
    # It fails in the one run that finds `fail`, once that has gone.
    script = f"if test -e {outside}/fail; then while test -e {outside}/fail; do sleep {nap}; done; exit 1; fi"
    project.write("chance.sh", script)
    project.write("tax.py", VAT)
    project.write(
        "test_tax.py", module(chance="self.assertEqual(__import__('os').system('sh chance.sh'), 0)")
    )
    project.init(COMMAND if has_report else "sh chance.sh", readPaths=[str(outside)])
    project.tm("verify", code=0)
    wait(project, 0)
    (outside / "fail").touch()
    turn(project, claude := Claude(project), "docs", {"README": "a"})
    wait_for(lambda: sleepers(nap))
    (outside / "fail").unlink()
    settle(project)
    answer = claude.prompt("go on")
    assert (list(answer), "flaky" in answer["systemMessage"].lower()) == (["systemMessage"], True)
    assert project.json("stats")["breaks"] == 0
    assert len(project.json("status")["flaky_tests"]) == int(has_report)


def test_a_test_that_fails_only_after_another_is_a_regression_all_the_same(project):
    start(
        project,
        a_first="tax.touched = __import__('os').path.exists('leak')",
        b="assert not getattr(tax, 'touched', 0)",
    )
    wait(project, 50)
    news = turn(project, Claude(project), "work", {"a": ""}, {"leak": ""}, {"b": ""})[1]["reason"]
    assert ("test_b" in news, "work step 1" in news) == (True, True)


def test_a_slow_check_finishes_and_is_not_waited_for_and_its_late_culprit_is_passed_on(project):
    project.write("app.sh", "exit 0")
    project.init("sleep 2; sh app.sh")
    project.tm("verify", code=0)
    wait(project, 1.9)
    claude = Claude(project)
    turn(project, claude, "one", {"a": ""}, {"app.sh": "exit 1"}, {"b": ""})
    assert project.json("status")["running"]["doing"].endswith(("checking sp-4", "to check sp-4"))
    heard, deadline = "", time.monotonic() + 90
    while "one step 1" not in heard:
        assert time.monotonic() < deadline
        before, after = turn(project, claude, "more", {"notes": str(time.time())})
        heard += before + after.get("reason", "")
    assert heard.count("now fails") == 1
    settle(project)
    assert project.json("status")["running"] is None


def test_a_break_that_the_user_made_before_the_turn_is_not_the_agents(project):
    start(project)
    project.tm("verify", code=0)
    wait(project, 50)
    project.write("tax.py", BROKEN_VAT)
    answer = turn(project, Claude(project), "docs", {"README": ""})[1]
    assert (list(answer), "before this turn" in answer["systemMessage"]) == (["systemMessage"], True)


def test_the_middle_of_a_refactor_is_no_break_even_after_a_search_has_checked_it(project):
    start(project)
    project.tm("verify", code=0)
    wait(project, 50)
    with_money = project.read("test_tax.py").replace("import tax", "import money as tax")
    steps = {"tax.py": "", "money.py": VAT}, {"test_tax.py": with_money}
    assert turn(project, Claude(project), "rename", *steps)[1] == {}
    project.tm("verify", "2", code=1)
    stats = project.json("stats")
    assert (stats["breaks"], stats["wasted"], "broke it" in project.tm("export").out) == (0, 0, False)


def test_a_suite_that_skips_everything_is_told_to_the_user_and_blocks_nobody(project):
    start(project)
    project.write("test_tax.py", module(vat="self.skipTest('no database')"))
    wait(project, 50)
    answer = turn(project, Claude(project), "tidy", {"tax.py": BROKEN_VAT})[1]
    assert (list(answer), "every test was skipped" in answer["systemMessage"]) == (["systemMessage"], True)
    assert "every test was skipped" in project.tm("status").out


def test_a_file_that_no_longer_loads_is_not_counted_as_one_test(project):
    start(project, other="pass")
    wait(project, 50)
    news = turn(project, Claude(project), "tidy", {"tax.py": "def ("})[1]["reason"]
    assert ("1 test file that passed" in news, "SyntaxError" in news) == (True, True)


def test_a_red_version_is_not_said_to_have_passed(project):
    start(project, red=True, command=f"test ! -e untidy && {COMMAND}")
    wait(project, 50)
    assert "got further at sp-1" in turn(project, Claude(project), "tidy", {"untidy": ""})[1]["reason"]
