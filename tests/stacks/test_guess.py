import json
import os
import shlex

import pytest

from tm.stacks.guess import guess

PIP = "$TM_UV .venv/bin/pip"
VENV = f"$TM_UV python3 -m venv .venv && {PIP} install"
PYTEST = ". .venv/bin/activate && python -m pytest"
BUILT = '[build-system]\n[project]\nname = "a"\n'
PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
BUILDS = {"build": "tsc", "test": "node --test"}
USES_BUILD = {"test/a.js": "require('../dist/a.js')"}
PYTHON_TEST = {"tests/test_a.py": ""}


def package(scripts=None, **entries):
    return {"package.json": json.dumps({"scripts": scripts or {"test": "jest"}, **entries})}


@pytest.fixture
def guessed(project):
    def from_files(files):
        for path, content in files.items():
            project.write(path, content)
        return guess(project.root)

    return from_files


@pytest.mark.parametrize(
    ("files", "setup", "command"),
    [
        (package(), "npm install", "npm test"),
        (package() | {"package-lock.json": ""}, "npm ci", "npm test"),
        ({"package.json": "\ufeff" + package()["package.json"]}, "npm install", "npm test"),
        (package() | {"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
        (package(BUILDS) | USES_BUILD, "npm install", "npm run build && npm test"),
        (package(BUILDS | {"pretest": "tsc"}) | USES_BUILD, "npm install", "npm test"),
        (package(BUILDS) | {"a.test.js": "require('./src')"}, "npm install", "npm test"),
        (package(packageManager="pnpm@10.0.0"), "pnpm install", "pnpm test"),
        (package() | {"yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
        (package() | {"yarn.lock": "# a\n__metadata:\n"}, "yarn install --immutable", "yarn test"),
        (
            {"package.json": "{}", "bun.lock": "", "a.test.ts": ""},
            "bun install --frozen-lockfile",
            "bun test",
        ),
        (
            {"package.json": '{"workspaces": ["p/*"]}', "p/a/package.json": package()["package.json"]},
            "npm install",
            "npm test --workspaces --if-present",
        ),
        (
            {"pyproject.toml": "[dependency-groups]\ntest = []", "uv.lock": ""} | PYTHON_TEST,
            "uv sync --group test && uv pip freeze --exclude-editable | uv pip install -c - pytest",
            "uv run --no-sync python -m pytest",
        ),
        (
            {"pyproject.toml": "[tool.poetry]"} | PYTHON_TEST,
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
            " && .venv/bin/python -m pip freeze --exclude-editable"
            " | .venv/bin/python -m pip install -c /dev/stdin pytest",
            "poetry run python -m pytest",
        ),
        (
            {"pyproject.toml": BUILT, "requirements/dev.txt": "", "requirements/tests.txt": ""} | PYTHON_TEST,
            f"{VENV} -r requirements/tests.txt && {PIP} freeze --exclude-editable"
            f" | {PIP} install -c /dev/stdin pytest && {PIP} install pytest -e .",
            PYTEST,
        ),
        (
            {"pyproject.toml": BUILT + "optional-dependencies = {dev = [], tests = []}"} | PYTHON_TEST,
            f"{VENV} pytest -e '.[tests]'",
            PYTEST,
        ),
        (
            {"setup.py": "setup()", "setup.cfg": "[options.extras_require]\ntesting = a"} | PYTHON_TEST,
            f"{VENV} pytest -e '.[testing]'",
            PYTEST,
        ),
        (
            {"pyproject.toml": "[dependency-groups]\ndev = ['pytest-mock']"} | PYTHON_TEST,
            f"{VENV} 'pip>=25.1' && {PIP} install pytest --group dev",
            PYTEST,
        ),
        (
            {"requirements.txt": ""} | PYTHON_TEST,
            f"{VENV} -r requirements.txt && {PIP} freeze --exclude-editable"
            f" | {PIP} install -c /dev/stdin pytest",
            PYTEST,
        ),
        ({"pyproject.toml": "[tool.ruff]"} | PYTHON_TEST, f"{VENV} pytest", PYTEST),
        (package({"build": "vite build"}) | PYTHON_TEST, f"{VENV} pytest", PYTEST),
        (
            {"manage.py": "DJANGO_SETTINGS_MODULE", "shop/tests.py": "    def test_a(self): ..."},
            f"{VENV} pytest",
            ". .venv/bin/activate && python manage.py test",
        ),
        ({"Cargo.toml": "", "src/lib.rs": "\n    #[test]"}, "cargo fetch", "cargo test --workspace"),
        ({"go.mod": "", "a/a_test.go": ""}, "go mod download", "go test ./..."),
        ({"Makefile": "all:\ncheck: all\n"}, None, "make check"),
    ],
)
def test_a_project_with_tests(guessed, files, setup, command):
    found = guessed(files)
    assert (found.setup, found.command, found.builds_only) == (setup, command, False)


@pytest.mark.parametrize(
    ("files", "program"),
    [
        ({"pom.xml": ""}, "mvn"),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw"),
        ({"build.gradle.kts": ""}, "gradle"),
        ({"settings.gradle": "", "gradlew": ""}, "./gradlew"),
    ],
)
def test_java_uses_the_projects_wrapper_and_checks_offline(guessed, files, program):
    found = guessed(files | {"app/src/test/java/ATest.java": ""})
    assert found.setup.split()[0] == found.command.split()[0] == program
    assert found.command.endswith("--offline test")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (package({"test": PLACEHOLDER, "build": "vite build"}), "npm run build"),
        (package({"test": "echo later", "build": "vite build"}), "npm run build"),
        (
            package({"test": ""}, devDependencies={"typescript": "5"}) | {"tsconfig.json": ""},
            "npx --no-install tsc --noEmit",
        ),
        (
            {"app.py": "", ".venv/lib/test_a.py": "", "node_modules/a/test_a.py": ""},
            r".venv/bin/python -m compileall -q -x '/\.venv/' .",
        ),
        ({"Cargo.toml": "", "src/main.rs": "fn main() {}"}, "cargo build --workspace"),
        ({"go.mod": ""}, "go build ./..."),
        ({"Makefile": "test := 1\nall:\n", "generate.py": ""}, "make"),
    ],
)
def test_without_tests_the_check_builds(guessed, files, command):
    found = guessed(files)
    assert (found.command, found.builds_only) == (command, True)


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"\xff\x00{", b"[" * 100_000, b'{"scripts": 3}', b'{"scripts": {"test": [1]}}'],
    ids=range(6),
)
def test_malformed_manifests_are_no_evidence(guessed, content):
    assert guessed({"package.json": content}) is None
    assert guessed({"pyproject.toml": content, "setup.cfg": content}).setup == f"{VENV} pytest"


def test_what_is_not_a_file_is_not_read(project):
    os.mkfifo(project.root / "package.json")
    (project.root / "Cargo.toml").mkdir()
    (project.root / "go.mod").symlink_to("go.mod")
    assert guess(project.root) is None


def test_file_names_are_quoted(guessed):
    name = "requirements-test $(touch x) {mvn}'.txt"
    assert name in shlex.split(guessed({name: ""}).setup)


@pytest.mark.parametrize(
    ("dev", "files", "needed"),
    [
        ("ruff\npytest-cov\nsphinx", {"docs/conf.py": "import sphinx"}, False),
        ("ruff", {"tests/test_a.py": "import os, yaml, pytest\nfrom shop.cart import total"}, False),
        ("freezegun", {"tests/test_a.py": "def test_a():\n    from freezegun import freeze_time"}, True),
        ("odd-name", {"tests/helpers.py": "import unknown as u"}, True),
        ("numpy", {"tests/test_a.py": "np = pytest.importorskip('numpy')"}, True),
        ("ujson", {"shop/cart.py": "try:\n    import ujson\nexcept ImportError: ..."}, True),
        ("pytest-asyncio", {}, True),
        ("-r more.txt", {"more.txt": "pytest-randomly"}, True),
        ("pytest-cov", {"pytest.ini": "[pytest]\naddopts = --cov=shop"}, True),
        ("pytest-cov", {"tox.ini": "[testenv]\ncommands = pytest --cov=shop"}, False),
        ("httpx", {"tests/test_a.py": "from shop import TestClient"}, True),
        ("aiosqlite", {"tests/conftest.py": "URL = 'sqlite+aiosqlite://'"}, True),
        ("pytest-mock", {"requirements-test.txt": "pytest", "tests/test_a.py": "import brought"}, False),
        ("pytest-mock", {"requirements-test.txt": "pytest", "tests/test_a.py": "def test(mocker): 1"}, True),
    ],
)
def test_a_development_list_is_installed_only_if_the_tests_need_it(guessed, dev, files, needed):
    lists = {"requirements.txt": "PyYAML==6.0", "requirements-dev.txt": dev, "shop/cart.py": ""}
    assert ("-r requirements-dev.txt" in guessed(PYTHON_TEST | lists | files).setup) == needed


@pytest.mark.parametrize(
    ("pyproject", "without", "with_it"),
    [
        (
            f"{BUILT}[project.optional-dependencies]\ntest = ['pytest']\ndev = ['a[more]']\nmore = ['trio']",
            "pytest -e '.[test]'",
            "pytest -e '.[test,dev]'",
        ),
        (
            "[dependency-groups]\ndev = ['pytest>=7, <8', {include-group = 'more'}]\nmore = ['trio']",
            f"{VENV} 'pytest>=7,<8'",
            "pytest --group dev",
        ),
        ("[tool.uv]\n[dependency-groups]\ndev = ['trio']", "uv sync --no-dev &&", "uv sync --group dev &&"),
        ("[tool.poetry.group.dev.dependencies]\ntrio = '*'", "--without dev", "--with dev"),
    ],
)
def test_every_form_of_development_list_is_read(guessed, pyproject, without, with_it):
    assert without in guessed(PYTHON_TEST | {"pyproject.toml": pyproject}).setup
    assert with_it in guessed({"tests/test_a.py": "import trio"}).setup
