"""Real pytest, unittest and Django runs give each test's result, and are not changed by being watched."""

import io
import re
import subprocess
import sys
import tarfile
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

from checking import check, write_files
from sandbox.podman_service import busybox_files, podman_service
from support import need
from tm.model import tests
from tm.model.settings import Settings
from tm.store import runs
from tm.verify.results.collector import Collector
from tm_sandbox.protocol import Places

BIN = Path(sys.executable).parent
GOOD_AND_BAD = """
    import unittest
    class T(unittest.TestCase):
        def test_good(self): pass
        def test_bad(self): self.assertEqual(1, 2)
"""


class Watched:
    """Runs commands in a folder as a check does, without a sandbox."""

    def __init__(self, scratch):
        self.scratch, self.root = scratch, scratch / "copy"
        (scratch / "home").mkdir()
        self.root.mkdir()
        self.env = {"PATH": f"{BIN}:/usr/bin:/bin", "HOME": str(scratch / "home"), "LANG": "C.UTF-8"}

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(textwrap.dedent(text).lstrip("\n"))

    def bare(self, command, env=None):
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.root,
            env=env or self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return done.returncode, re.sub(r"in \d+\.\d+s", "", done.stdout)

    def run(self, command, only=()):
        """Give each test's status by its id, or None if no runner reported."""
        env, places = dict(self.env), Places(copy=self.root, home=self.scratch / "home", tmp=self.scratch)
        collector = Collector(Settings(command=command), self.scratch, places, env, only)
        self.code, self.output = self.bare(command, env)
        found = collector.finish(str)
        if not found:
            return None
        self.ran = found[0].ran
        self.results, self.complete = found[0].results, found[1].complete
        return {id: str(result.status) for id, result in self.results.items()}

    def select(self, command, *ids):
        return self.run(command, [self.results[id] for id in ids])

    def is_unchanged(self, command):
        return self.bare(command) == (self.code, self.output)


@pytest.fixture
def watched(tmp_path):
    return Watched(tmp_path.resolve())


def installed(*modules):
    for module in modules:
        need(find_spec(module), f"{module} is not installed")


PYTEST_SUITE = {
    "api/pytest.ini": "[pytest]\naddopts = --doctest-modules --strict-config\nfilterwarnings = error\n",
    "api/cart.py": '''
        def total():
            """
            >>> 1 + 1
            3
            """
            raise ValueError("no price")
    ''',
    "api/inner/plain.py": GOOD_AND_BAD,
    "api/conftest.py": "collect_ignore = ['inner']",
    "api/test_missing.py": "import nowhere",
    "api/test_syntax.py": "def (",
    "api/test_optional.py": "import pytest; pytest.importorskip('nowhere', reason='it is optional')",
    "api/test_cart.py": """
        import os, subprocess, sys, unittest, pytest, cart
        def test_good(): assert "PYTHONPATH" not in os.environ
        def test_bad(): cart.total()
        @pytest.mark.skip(reason="no database")
        def test_skipped(): pass
        @pytest.mark.xfail(reason="known")
        def test_known(): assert 0
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass
        @pytest.fixture
        def before(): raise OSError("setup")
        @pytest.fixture
        def after():
            yield
            raise OSError("teardown")
        def test_setup(before): pass
        def test_teardown(after): pass
        def test_parts(subtests):
            for number in range(3):
                with subtests.test(number=number): assert number != 1
        @pytest.mark.flaky(reruns=1)
        def test_second_try(tries=[]):
            tries.append(1)
            assert len(tries) == 2
        @pytest.mark.flaky(reruns=1)
        def test_every_try(): assert 0
        @pytest.mark.parametrize("value", [__file__, object()], ids=str)
        def test_with(value): pass
        def test_starts_runners():
            inner = os.path.join(os.path.dirname(__file__), "inner")
            assert subprocess.run([sys.executable, "-m", "unittest", "plain"], cwd=inner).returncode == 1
            assert pytest.main([inner + "/plain.py", "-p", "no:cacheprovider"]) == 1
        class Old(unittest.TestCase):
            def test_style(self): pass
    """,
}
PYTEST_RESULTS = {
    "api/cart.py::cart.total": "failed",
    "api/test_missing.py": "failed",
    "api/test_syntax.py": "failed",
    "api/test_optional.py": "skipped",
    **{
        f"api/test_cart.py::{name}": status
        for status, names in {
            "passed": "test_good,test_second_try,test_starts_runners,Old::test_style,"
            "test_with[api/test_cart.py],test_with[<object object at 0x>]",
            "failed": "test_bad,test_strict,test_setup,test_teardown,test_parts,test_every_try",
            "skipped": "test_skipped,test_known",
        }.items()
        for name in names.split(",")
    },
}


@pytest.mark.parametrize("options", ["--tb=line", "-n 1"])
def test_pytest_gives_every_kind_of_result_and_runs_only_what_is_wanted(watched, options):
    installed("pytest_rerunfailures")
    watched.write(PYTEST_SUITE)
    command = f"cd api && pytest -p no:cacheprovider --continue-on-collection-errors {options}"
    assert watched.run(command) == PYTEST_RESULTS, watched.output
    results = watched.results
    assert results["api/test_cart.py::test_bad"].message == "ValueError: no price"
    assert results["api/test_cart.py::test_bad"].frames[-1] == "api/cart.py:6"
    assert results["api/test_cart.py::test_parts"].message == "assert 1 != 1"
    assert results["api/cart.py::cart.total"].message.split()[:4] == ["Expected:", "3", "Got:", "2"]
    assert results["api/test_cart.py::test_skipped"].message == "no database"
    assert results["api/test_missing.py"].message == "ModuleNotFoundError: No module named 'nowhere'"
    assert results["api/test_syntax.py"].frames == ("api/test_syntax.py:1",)
    assert {id for id, each in results.items() if each.is_load_failure} == {
        "api/test_missing.py",
        "api/test_syntax.py",
    }

    wanted = ["api/test_cart.py::test_bad", "api/test_cart.py::test_parts", "api/test_syntax.py"]
    assert watched.select(f"cd api && pytest -x {options}", *wanted) == dict.fromkeys(wanted, "failed")


def test_pytest_s_output_and_report_files_stay_as_they_are(watched):
    installed("coverage")
    watched.write({"test_a.py": GOOD_AND_BAD, "own.py": "print('own plugin')"})
    watched.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "own", "PYTEST_ADDOPTS": "-v"}
    command = "python -W error -m coverage run -m pytest --junitxml=own.xml; coverage report"
    assert watched.run(command) == {"test_a.py::T::test_bad": "failed", "test_a.py::T::test_good": "passed"}
    assert watched.complete
    assert 'failures="1"' in (watched.root / "own.xml").read_text()
    assert "own plugin" in watched.output
    assert watched.is_unchanged(command)


def test_pytest_that_stops_early_keeps_what_it_has(watched):
    watched.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    tests = "import os\ndef test_a(): assert 0\ndef test_b(): os._exit(0)\ndef test_c(): pass"
    watched.write({"test_a.py": tests})
    for command in ("pytest -x", "pytest"):
        assert watched.run(command) == {"test_a.py::test_a": "failed"}
        assert not watched.complete
    assert watched.run("pytest -p xdist.plugin -n 1") == {
        "test_a.py::test_a": "failed",
        "test_a.py::test_b": "failed",
        "test_a.py::test_c": "passed",
    }
    assert watched.run("pytest --collect-only") is None

    watched.write({"test_a.py": "import os; globals()[f'test_{os.getpid()}'] = lambda: None"})
    assert watched.run("pytest -p xdist.plugin -n 2") == {".": "failed"}

    watched.write({"conftest.py": "import nowhere"})
    assert watched.run("pytest") == {"conftest.py": "failed"}
    watched.write({"conftest.py": "", "test_a.py": "def test_a(): pass"})
    assert watched.select("pytest", "conftest.py") == {"test_a.py::test_a": "passed"}


@pytest.mark.parametrize(
    ("runner", "id"),
    [
        ("pytest -k good", "{}/test_a.py::T::test_good"),
        ("python -m unittest -k good", "{}.test_a.T.test_good"),
    ],
)
def test_packages_of_a_workspace_are_told_apart_and_selected(watched, runner, id):
    watched.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    watched.write({"a/test_a.py": GOOD_AND_BAD, "b/test_a.py": GOOD_AND_BAD})
    watched.write({"Makefile": f"test:\n\tpython -c pass && cd a && {runner}\n\tcd b && {runner}\n"})
    assert watched.run("make") == {id.format("a"): "passed", id.format("b"): "passed"}
    assert watched.select("make", id.format("b")) == {id.format("b"): "passed"}
    assert watched.code == 0


UNITTEST_SUITE = {
    "tests/inner.py": GOOD_AND_BAD,
    "tests/test_missing.py": "import nowhere",
    "tests/test_optional.py": "import unittest; raise unittest.SkipTest('it is optional')",
    "tests/test_cart.py": """
        import os, subprocess, sys, unittest
        from unittest import mock
        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test_a(self): pass
            def test_b(self): pass
        class Cart(unittest.TestCase):
            def test_bad(self): self.assertEqual(10, 10.45)
            @unittest.skip("later")
            def test_skipped(self): pass
            @unittest.expectedFailure
            def test_known(self): self.fail()
            @unittest.expectedFailure
            def test_mended(self): pass
            def test_parts(self):
                for number in range(3):
                    with self.subTest(number): self.assertNotEqual(number, 1)
            def test_part_skipped(self):
                with self.subTest(): self.skipTest("not this one")
                with self.subTest(): pass
            def test_starts_runners(self):
                import inner
                unittest.defaultTestLoader.loadTestsFromModule(inner)(unittest.TestResult())
                subprocess.run([sys.executable, "-m", "unittest", "inner"], cwd="tests", capture_output=True)
        class Mocked(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.patches = [mock.patch(name) for name in ("builtins.open", "os.getpid", "json.dumps")]
                for patch in cls.patches: patch.start()
            @classmethod
            def tearDownClass(cls): mock.patch.stopall()
            def test_a(self): pass
        class Untidy(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): raise OSError("left behind")
            def test_a(self): pass
        if __name__ == "__main__": unittest.main()
    """,
}
UNITTEST_RESULTS = {
    f"tests.test_cart.{name}": status
    for status, names in {
        "passed": "Cart.test_part_skipped Cart.test_starts_runners Mocked.test_a",
        "failed": "Broken.test_a Broken.test_b Cart.test_bad Cart.test_mended Cart.test_parts Untidy.test_a",
        "skipped": "Cart.test_skipped Cart.test_known",
    }.items()
    for name in names.split()
}


def test_unittest_gives_every_kind_of_result_and_runs_only_what_is_wanted(watched):
    watched.write(UNITTEST_SUITE)
    assert watched.run("python tests/test_cart.py") == UNITTEST_RESULTS
    assert watched.complete

    command = "python -W error -m unittest discover -s tests"
    modules = {"tests/test_missing.py": "failed", "tests/test_optional.py": "skipped"}
    assert watched.run(command) == UNITTEST_RESULTS | modules
    assert watched.is_unchanged(command)
    bad, missing = watched.results["tests.test_cart.Cart.test_bad"], watched.results["tests/test_missing.py"]
    assert (bad.message, bad.frames) == ("AssertionError: 10 != 10.45", ("tests/test_cart.py:9",))
    assert missing.is_load_failure
    assert missing.message == "ModuleNotFoundError: No module named 'nowhere'"

    wanted = ["tests.test_cart.Broken.test_b", "tests.test_cart.Cart.test_parts", "tests/test_missing.py"]
    assert watched.select(f"{command} --failfast", *wanted) == dict.fromkeys(wanted, "failed")


def test_unittest_that_stops_early_keeps_what_it_has(watched):
    watched.write({"test_a.py": GOOD_AND_BAD.replace("pass", "__import__('os')._exit(0)")})
    for command in ("python -m unittest --failfast", "python -m unittest"):
        assert watched.run(command) == {"test_a.T.test_bad": "failed"}
        assert not watched.complete


DJANGO_SITE = {
    "site/manage.py": """
        import os, sys
        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
            from django.core.management import execute_from_command_line
            execute_from_command_line(sys.argv)
    """,
    "site/settings.py": """
        SECRET_KEY, INSTALLED_APPS = "x", ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    """,
    "site/shop/__init__.py": "",
    "site/shop/models.py": """
        from django.db import models
        class Item(models.Model):
            id = models.AutoField(primary_key=True)
    """,
    "site/shop/tests.py": """
        from unittest import skip
        from django.test import TestCase
        from shop.models import Item
        class A(TestCase):
            def test_good(self): Item.objects.create()
            def test_bad(self): self.assertEqual(Item.objects.count(), 1)
        class B(TestCase):
            @skip("later")
            def test_skipped(self): pass
            def test_parts(self):
                with self.subTest(1): self.fail("part")
    """,
}


@pytest.mark.parametrize(
    ("command", "prefix", "separator"),
    [
        ("python manage.py test", "site.shop.tests.", "."),
        ("python manage.py test --parallel 2", "site.shop.tests.", "."),
        ("python -m pytest --ds settings shop/tests.py", "site/shop/tests.py::", "::"),
    ],
)
def test_django_gives_each_result_once(watched, command, prefix, separator):
    installed("django", "tblib", "pytest_django")
    watched.write(DJANGO_SITE)
    statuses = {
        "A.test_good": "passed",
        "A.test_bad": "failed",
        "B.test_skipped": "skipped",
        "B.test_parts": "failed",
    }
    expected = {prefix + name.replace(".", separator): status for name, status in statuses.items()}
    assert watched.run(f"cd site && {command}") == expected, watched.output
    assert watched.complete
    bad = f"{prefix}A{separator}test_bad"
    assert watched.results[bad].message == "AssertionError: 0 != 1"
    assert watched.results[bad].frames == ("site/shop/tests.py:6",)
    assert watched.select(f"cd site && {command}", bad) == {bad: "failed"}
    assert watched.complete


@pytest.mark.parametrize("command", ["tox -e py", "uv run --offline --no-project python -m unittest"])
def test_results_come_through_a_wrapper(watched, command):
    installed(command.split()[0])
    tox = """
        [testenv]
        skip_install = true
        set_env =
            PYTHONPATH = {env:PYTHONPATH:lib}
            VIRTUALENV_NO_SEED = 1
        commands =
            python -c "import helper"
            python -m unittest
    """
    watched.write({"test_a.py": GOOD_AND_BAD, "lib/helper.py": "", "tox.ini": tox})
    watched.env["VIRTUALENV_NO_SEED"] = "1"
    expected = {"test_a.T.test_good": "passed", "test_a.T.test_bad": "failed"}
    assert watched.run(command) == expected, watched.output


SHOW_PATH = "python -c 'import sys; print(sys.path, getattr(sys, \"mark\", 0), sorted(sys.modules))'"


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        (SHOW_PATH, {}),
        (SHOW_PATH, {"PYTHONPATH": "custom:lib"}),
        (f"PYTHONPATH=custom {SHOW_PATH}", {}),
        (f"PYTHONPATH=$PYTHONPATH:custom {SHOW_PATH}", {}),
        (f"PYTHONPATH=lib:$PYTHONPATH {SHOW_PATH}", {}),
        (f"PYTHONPATH=lib${{PYTHONPATH:+:$PYTHONPATH}} {SHOW_PATH}", {}),
        (f"PYTHONPATH=${{PYTHONPATH:-custom}} {SHOW_PATH}", {}),
        ("make -s -C sub", {}),
        ("cd other && make -s", {}),
    ],
)
def test_a_python_that_runs_no_test_has_its_own_path_and_sitecustomize(watched, command, variables):
    watched.write(
        {
            "custom/sitecustomize.py": "import sys; sys.mark = 1",
            "sub/Makefile": f"export PYTHONPATH ?= ../custom\nall:\n\t{SHOW_PATH}\n",
            "other/Makefile": "all:\n\tsh scripts/show.sh\n",
            "other/scripts/show.sh": f"PYTHONPATH=${{PYTHONPATH:-../custom}} {SHOW_PATH}",
        }
    )
    watched.env |= variables
    assert watched.run(command) is None
    assert watched.code == 0
    assert (watched.code, watched.output) == watched.bare(command)


def test_runners_are_silent_inside_another_kind_of_runner(watched):
    watched.write({"test_a.py": GOOD_AND_BAD})
    assert watched.run("export TM_INSIDE_TESTS=1; python -m unittest; pytest") is None
    assert watched.code == 1


@pytest.mark.usefixtures("sandbox")
def test_tm_verify_counts_the_tests_in_the_sandbox(project):
    project.write("test_a.py", textwrap.dedent(GOOD_AND_BAD))
    project.init("python3 -m unittest")
    run = project.json("verify", code=1)
    assert run["failing_tests"] == ["test_a.T.test_bad"]
    assert [run["tests"][key] for key in ("passed", "failed", "skipped", "complete")] == [1, 1, 0, True]


IN_SRC = {"src/shop.py": "", "test_a.py": "import shop" + textwrap.dedent(GOOD_AND_BAD)}
OWN_ENVIRONMENT = "python3 -m venv --without-pip .venv && cd .venv && touch $(seq 101)"
"""It has so many files that a reused one is mounted, not copied."""


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", "PYTHONPATH=src /usr/bin/python3 -m unittest"),
        ("", "make PYTHON=/usr/bin/python3"),
        (OWN_ENVIRONMENT, "make PYTHON=.venv/bin/python"),
        ("python3 -m venv --without-pip ~/.envs/a", "PYTHONPATH=src ~/.envs/a/bin/python -m unittest"),
        ("", f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=src {BIN}/pytest"),
    ],
    ids=["command", "default in a Makefile", "environment", "environment in HOME", "this computer's pytest"],
)
def test_results_come_though_the_check_sets_pythonpath(project, setup, command):
    need(
        sys.platform == "linux" or "pytest" not in command,
        "it takes bubblewrap",
    )
    write_files(project, IN_SRC | {"Makefile": "export PYTHONPATH ?= src\nall:\n\t$(PYTHON) -m unittest"})
    run = check(project, command, setup=setup, readPaths=[str(BIN.parent)])
    assert sorted(run.statuses.values()) == ["failed", "passed"], run.log


@pytest.mark.usefixtures("sandbox")
def test_results_come_from_a_reused_environment_though_the_check_sets_pythonpath(project):
    write_files(project, IN_SRC)
    project.configure("PYTHONPATH=src .venv/bin/python -m unittest", setup=OWN_ENVIRONMENT)
    project.tm("init", "--yes", code=0)
    for number in range(3):
        project.write("src/shop.py", f"version = {number}")
        project.tm("save", code=0)
    project.tm("find-good", code=1)
    with project.opened() as opened:
        checked = runs.verdicts(opened.store, opened.check_key)
        found = [runs.standing(opened.store, content, opened.check_key) for content in checked]
    assert {run.tests.passed for run in found if run.setup} == {1}


@pytest.mark.usefixtures("sandbox")
def test_a_link_that_setup_leaves_does_not_lead_tm_to_write_outside(project):
    (outside := project.base / "outside/python3.12/site-packages").mkdir(parents=True)
    setup = (
        f"mkdir v ~/.local && touch v/pyvenv.cfg && ln -s {outside.parents[1]} v/lib && cp -P v/lib ~/.local"
    )
    assert check(project, "true", setup=setup).verdict == "PASS"
    assert sorted(outside.parents[1].rglob("*")) == [outside.parent, outside]


def test_tm_verify_counts_the_tests_in_a_container(project):
    python = Path("/usr/bin/python3").resolve()
    library = Path("/usr/lib", python.name)
    need(library.is_dir(), "Debian's Python, to make an image of")
    linked = re.findall(r"/\S+", subprocess.check_output(["ldd", python], text=True))
    with podman_service() as podman:
        image = io.BytesIO(busybox_files())
        with tarfile.open(fileobj=image, mode="a", dereference=True) as tar:
            for path in (python, *linked, *library.glob("*.py")):
                tar.add(path)
            for package in ("collections", "encodings", "importlib", "json", "re", "unittest"):
                tar.add(library / package)
        podman.add_image("localhost/python", image.getvalue())
        project.env["DOCKER_HOST"] = podman.address
        project.write("test_a.py", textwrap.dedent(GOOD_AND_BAD))
        project.init(f"{python} -m unittest", image="localhost/python")
        run = project.json("verify", code=1)
    assert (run["isolation"], run["failing_tests"]) == ("container", ["test_a.T.test_bad"])
    assert run["tests"]["passed"] == 1


SHOP = {
    "cart.py": "def total(): return 1",
    "threaded.py": "def work(): pass",
    "idle.py": "LIMIT = 1\ndef unused(): pass",
    "test_shop.py": """
        import sys, threading, unittest, weakref
        import cart, idle, threaded
        class T(unittest.TestCase):
            def test_total(self):
                cart.total()
                thread = threading.Thread(target=threaded.work)
                thread.start(), thread.join()
                thing = set()
                len(thing)
                gone = weakref.ref(thing)
                del thing
                assert gone() is None
                sys.setprofile(sys.getprofile())
            def test_limit(self): assert idle.LIMIT
    """,
}


@pytest.mark.parametrize("command", ["pytest", "pytest -n1", "python -m unittest", "coverage run -m pytest"])
def test_a_probe_learns_which_files_its_tests_called_or_else_loaded(watched, command):
    installed("xdist", "coverage")
    watched.write(SHOP)
    name = "test_shop.T.test_{}" if "unittest" in command else "test_shop.py::T::test_{}"
    total, limit = (
        tests.TestResult(name.format(each), tests.TestStatus.FAILED, file="test_shop.py")
        for each in ("total", "limit")
    )
    assert watched.run(command, [total]) == {total.id: "passed"}
    assert watched.ran == {"test_shop.py", "cart.py", "threaded.py"}
    if command == "pytest":
        watched.run(command, [limit])
        assert "idle.py" in watched.ran
        watched.run(command)
        assert not watched.ran


@pytest.mark.parametrize("options", ["", "-n1"])
def test_a_probe_reads_no_other_folder_and_measures_no_coverage(watched, options):
    installed("xdist", "coverage")
    watched.write(
        {
            "a/test_a.py": "import sys\ndef test_a(): assert not sys.gettrace()",
            "b/conftest.py": "open('read', 'w')",
            "b/test_b.py": "def test_b(): pass",
        }
    )
    wanted = tests.TestResult("a/test_a.py::test_a", tests.TestStatus.FAILED, file="a/test_a.py")
    if find_spec("pytest_cov"):
        options += " --cov --cov-fail-under=100"
    command = f"pytest {options} && coverage report --fail-under=100"
    assert (watched.run(command, [wanted]), watched.code) == ({wanted.id: "passed"}, 0), watched.output
    assert not (watched.root / "read").exists()


def test_a_probe_skips_the_linters_that_write_nothing_and_that_no_test_started(watched):
    installed("mypy", "ruff")
    watched.write(
        {
            "bad.py": "import os\nx: int = ''\n",
            "mended.py": "import os\n",
            "Makefile": "test:\n\truff check --fix mended.py\n\truff check bad.py\n\tmypy bad.py\n"
            "\tpython -m mypy bad.py\n\tpython -m ruff format --check bad.py\n\tpytest\n",
            "test_a.py": """
                import os, subprocess
                def test_a():
                    for env in (None, {"PATH": os.environ["PATH"]}):
                        assert subprocess.run(["ruff", "check", "bad.py"], env=env).returncode == 1
            """,
        }
    )
    wanted = tests.TestResult("test_a.py::test_a", tests.TestStatus.FAILED, file="test_a.py")
    assert watched.run("make test", [wanted]) == {wanted.id: "passed"}, watched.output
    assert (watched.root / "mended.py").read_text() == ""
    assert (watched.run("make test"), watched.code) == (None, 2)
    watched.write({"ruff.toml": "fix = true", "mended.py": "import os\n"})
    watched.run("ruff check mended.py", [wanted])
    assert (watched.root / "mended.py").read_text() == ""
