"""A rescue's result is one that its user would merge, or else there is none."""

import shutil
import subprocess

import pytest

from agent import Claude
from suite import COMMAND
from tm.store import reports

pytestmark = pytest.mark.usefixtures("sandbox")


def unit_tests(imports, **bodies):
    tests = "".join(f"    def test_{name}(self): {body}\n" for name, body in bodies.items())
    return f"import unittest, {imports}\nclass T(unittest.TestCase):\n{tests}"


def start(project, files, command=COMMAND):
    for path, content in files.items():
        project.write(path, content)
    project.init(command)
    return Claude(project)


def turn(claude, prompt, *calls):
    claude.prompt(prompt)
    for files in calls:
        call = claude.begin("Bash", command="edit")
        for path, content in files.items():
            claude.project.write(path, content)
        claude.end(call)


def app_prints(project):
    done = subprocess.run(["python3", "-B", "app.py"], cwd=project.root, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def test_a_caller_that_no_test_covers_goes_back_with_the_function_that_it_was_changed_for(project):
    claude = start(
        project,
        {
            "cart.py": "def total(xs):\n    return sum(xs)\n",
            "app.py": "from cart import total\nprint(total([1, 2]))\n",
            "test_cart.py": unit_tests("cart", total="self.assertEqual(cart.total([1, 2]), 3)"),
        },
    )
    turn(
        claude,
        "Show the count",
        {"cart.py": 'def total(xs):\n    return {"sum": sum(xs), "count": len(xs)}\n'},
        {"app.py": 'from cart import total\nt = total([1, 2])\nprint(t["sum"], t["count"])\n'},
    )
    result = project.json("rescue", "--apply", code=0)
    assert app_prints(project) == "3"
    assert [(each["prompt"], each["whole"]) for each in result["turns"]] == [("Show the count", True)]
    assert [each["path"] for each in result["cause"]] == ["cart.py"]


def test_it_does_not_pass_by_restoring_a_function_that_the_app_no_longer_calls(project):
    weighted = "def by_weight(c, ws):\n    return [round(c * w / sum(ws)) for w in ws]\n\n"
    claude = start(
        project,
        {
            "split.py": "def evenly(c, n):\n    return [c // n + (i < c % n) for i in range(n)]\n",
            "app.py": "import split\nprint(split.evenly(1000, 3))\n",
            "test_s.py": unit_tests("split", cents="self.assertEqual(sum(split.evenly(1000, 3)), 1000)"),
        },
    )
    turn(
        claude,
        "Add weights",
        {"split.py": f"{weighted}def evenly(c, n):\n    return by_weight(c, [1] * n)\n"},
        {"app.py": "import split\nprint(split.by_weight(1000, [1, 1, 1]))\n"},
    )
    turn(claude, "Guard", {"split.py": project.read("split.py").replace("* n", "* max(n, 1)")})
    result = project.json("rescue", "--apply", code=0)
    assert app_prints(project) == "[334, 333, 333]"
    assert [each["prompt"] for each in result["turns"]] == ["Add weights", "Guard"]


def test_where_a_new_test_needs_the_fault_it_names_both_and_changes_nothing(project):
    old = {"two": "self.assertEqual(price.shown(2), 2)"}
    claude = start(
        project, {"price.py": "def shown(n):\n    return n\n", "test_p.py": unit_tests("price", **old)}
    )
    changed = {
        "price.py": "def shown(n):\n    return str(n)\n",
        "test_p.py": unit_tests("price", **old, text="self.assertEqual(price.shown(3), '3')"),
    }
    turn(claude, "Show prices as text", changed)
    result = project.json("rescue", "--apply", code=1)
    assert (result["id"], result["applied"], result["would_break"]) == (None, False, ["test_p.T.test_text"])
    assert [each["path"] for each in result["cause"]] == ["price.py"]
    assert all(word in result["brief"] for word in ("price.py:2", "test_two", "test_text", "prices as text"))
    assert project.read("price.py") == changed["price.py"]


def test_under_a_one_off_check_the_approved_one_has_the_last_word(project):
    escapes = unit_tests("page", safe="self.assertNotIn('<', page.cell('<'))")
    start(project, {"page.py": "def cell(text):\n    return text\n", "test_page.py": escapes})
    project.steps({"page.py": "import html\n\ndef cell(text):\n    return html.escape(text)\n"})
    command = "python3 -B -c \"import page; assert page.cell('&') == '&'\""
    result = project.json("rescue", "--apply", "--good", "1", "--command", command, code=1)
    assert (result["applied"], result["would_break"]) == (False, ["test_page.T.test_safe"])


def test_product_code_that_is_named_like_a_test_can_go_back(project):
    odd = unit_tests("lib.tests", odd="self.assertTrue(lib.tests.test_odd(3))")
    files = {"lib/__init__.py": "", "lib/tests.py": "def test_odd(n):\n    return n % 2 == 1\n"}
    start(project, files | {"test_lib.py": odd}, f"{COMMAND} test_lib")
    project.steps({"lib/tests.py": "def test_odd(n):\n    return n % 2 == 0\n"})
    assert [each["path"] for each in project.json("rescue", code=0)["reverted"]] == ["lib/tests.py"]


def test_one_line_of_a_list_of_dependencies_goes_back_alone(project):
    start(project, {"requirements.txt": "a==1\nb==1\nc==1\n"}, "grep -x b==1 requirements.txt")
    project.steps({"requirements.txt": "a==2\nb==2\nc==2\n"})
    project.tm("rescue", "--apply", code=0)
    assert project.read("requirements.txt") == "a==2\nb==1\nc==2\n"


def test_a_rename_across_many_files_takes_few_runs(project):
    paths = [f"m{number}.src" for number in range(40)]
    start(project, dict.fromkeys(paths, "old_name()\n") | {"other": "a"}, "! grep -q new_name *.src")
    project.steps(dict.fromkeys(paths, "new_name()\n"), {"other": "b"})
    result = project.json("rescue", code=0)
    assert (len(result["reverted"]), result["executed"] <= 15) == (40, True)


def test_one_hunk_among_thousands(project):
    def text(first, second):
        whole = "".join(f"a{n} = {first}\nkeep{n}\nb{n} = {second}\nstay{n}\n" for n in range(2000))
        return whole.replace("a700 = 1", "a700 = BUG")

    start(project, {"f.txt": text(0, 0)}, "! grep -q BUG f.txt")
    project.steps({"f.txt": text(1, 0)}, {"f.txt": text(1, 1)})
    result = project.json("rescue", "--jobs", "1", code=0)
    assert [(each["line"], each["removed"]) for each in result["reverted"]] == [(2801, 1)]


# The download cache outlives a run, so this setup can count them. The first of every three fails.
COUNTING = "cd ~/.npm/_cacache; echo >> runs; cat runs > ~/runs"
BY_CHANCE = "test $(( $(wc -l < ~/runs) % 3 )) != 1"


@pytest.mark.parametrize("has_report", [True, False])
@pytest.mark.parametrize("is_broken", [True, False])
def test_a_chance_failure_costs_no_innocent_file(project, has_report, is_broken):
    checks = {"chance": BY_CHANCE, "real": "! grep -q BUG f2.txt"}
    bodies = {name: f"self.assertEqual(os.system({check!r}), 0)" for name, check in checks.items()}
    script = "".join(f"{check} || {{ echo FAILED t.py::{name}; s=1; }}\n" for name, check in checks.items())
    files = {f"f{number}.txt": "base\n" for number in range(4)}
    for path, text in (files | {"test_x.py": unit_tests("os", **bodies), "t.sh": f"{script}exit $s"}).items():
        project.write(path, text)
    project.init(COMMAND if has_report else "sh t.sh", setup=COUNTING)
    project.steps(*({path: "BUG\n" if is_broken and path == "f2.txt" else "work\n"} for path in files))
    result = project.json("rescue", "--fresh", "--jobs", "1")
    assert [each["path"] for each in result["reverted"]] == (["f2.txt"] if is_broken else [])


def test_a_pass_from_before_the_world_changed_costs_no_work_and_blames_nothing(project):
    (outside := project.base / "service").mkdir()
    project.write("test_x.py", unit_tests("os", up=f"self.assertFalse(os.path.exists('{outside}/down'))"))
    project.init(COMMAND, readPaths=[str(outside)])
    project.tm("verify", code=0)
    project.steps({"a": "work"}, {"b": "work"})
    (outside / "down").touch()
    shutil.copytree(project.tm_home, project.base / "untouched")
    found = project.json("bisect", code=1)
    assert ("outside the files" in found["reason"], found["executed"] < 12) == (True, True)
    project.env["TM_HOME"] = str(project.base / "untouched")
    assert "outside the files" in project.json("rescue", "--apply", code=1)["reason"]
    assert project.read("a") == "work"


def test_a_lint_error_that_the_failing_tests_hide_costs_no_other_turn(project):
    total = unit_tests("cart", total="self.assertEqual(cart.TOTAL, 1)")
    start(project, {"cart.py": "TOTAL = 1\n", "test_c.py": total}, f"{COMMAND} && ! grep -l LONG *.py")
    project.steps({"cart.py": "TOTAL = 2\n"}, {"page.py": "LONG = 1\n"})
    result = project.json("rescue", code=0)
    assert ([each["path"] for each in result["reverted"]], result["verdict"]) == (["cart.py"], "FAIL")


def test_a_test_that_was_once_flaky_may_not_be_broken_either(project):
    old = {"one": "self.assertEqual(cart.TOTAL, 1)"}
    start(project, {"cart.py": "TOTAL = 1\n", "test_c.py": unit_tests("cart", **old)})
    newer = unit_tests("cart", **old, two="self.assertEqual(cart.TOTAL, 2)")
    project.steps({"cart.py": "TOTAL = 2\n", "test_c.py": newer})
    with project.opened() as opened:
        reports.mark_flaky(opened.store, {"test_c.T.test_two"})
    assert project.json("rescue", code=1)["would_break"] == ["test_c.T.test_two"]
