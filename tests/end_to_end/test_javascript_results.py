"""Each JavaScript test runner, for real, in the sandbox."""

import json
import shutil
import subprocess
from pathlib import Path
from threading import Event

import pytest

from support import need
from tm.model import tests
from tm.model.run import Effort, Verdict
from tm.project.refs import Refs
from tm.verify.executor import Executor
from tm.verify.gate import gate
from tm.verify.options import CheckOptions

pytestmark = pytest.mark.usefixtures("sandbox")
MODULES = (Path(__file__).parents[2] / ".venv/javascript/node_modules").resolve()
LINK_MODULES = f"mkdir node_modules && ln -s {MODULES}/* {MODULES}/.bin node_modules/"
# Every suite below starts this failing run, which must not count.
NESTED = (
    "require('child_process').spawnSync('node', ['--test', 'inner.cjs'],"
    " {env: {...process.env, NODE_TEST_CONTEXT: undefined}})"
)


@pytest.fixture
def app(project):
    need(shutil.which("npm"), "npm is missing")
    need(MODULES.is_dir(), "the JavaScript runners are missing: make test installs them")
    project.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    project.write("inner.cjs", "require('node:test')('inner', () => { throw new Error('nested') })")
    project.write("package.json", "{}")
    return project


def write(project, files):
    for path, content in files.items():
        project.write(path, content if isinstance(content, str) else json.dumps(content))


def check(project, command, only=()):
    """Run the command on the project as it is, with the runners in its node_modules."""
    if not project.tm_home.exists():
        project.init("false", readPaths=[str(MODULES)])
    project.steps({})
    chosen = [tests.TestResult(id, tests.TestStatus.FAILED, file=id.split(" > ")[0]) for id in only]
    with project.opened() as opened:
        world = gate(opened, f"{LINK_MODULES} && export PATH=$PWD/node_modules/.bin:$PATH && {command}")
        executor = Executor(opened, world, CheckOptions())
        run = executor.run(Refs(opened, "verify").resolve("now"), Effort.RERUN, Event(), chosen)
        executor.close()
    print(log_of(run))
    return run


def log_of(run):
    return Path(run.log).read_text()


def statuses(run):
    return {
        id: "unloadable" if result.is_load_failure else result.status.value
        for id, result in run.report.results.items()
    }


def assert_explained(run, id, message, frame):
    result = run.report.results[id]
    assert result.message.startswith(message)
    assert result.frames[-1] == frame
    assert result.file == frame.split(":")[0]


NODE_TESTS = f"""const {{ test, describe, it }} = require('node:test'), assert = require('assert');
test('bad', () => assert.equal(1, 2));
test('twin', () => {{}});
test('twin', () => {{ {NESTED} }});
test('needs', {{ skip: 'no database' }}, () => {{}});
test('later', {{ todo: true }}, () => {{ throw new Error('not yet') }});
describe('cart', () => it('adds', () => assert.equal(process.env.NODE_OPTIONS, undefined)));
"""
NODE_RESULTS = {
    "a.test.js > bad": "failed",
    "a.test.js > twin": "passed",
    "a.test.js > twin (2)": "passed",
    "a.test.js > needs": "skipped",
    "a.test.js > later": "skipped",
    "a.test.js > cart > adds": "passed",
}


def test_node_test_reports_tests_scripts_and_crashes_beside_the_users_reporter(app):
    crash = "test('dies', () => new Promise(() => setTimeout(() => process.exit(3), 200)))"
    write(
        app,
        {
            "a.test.js": NODE_TESTS,
            "broken.test.js": "syntax error(",
            "crash.test.js": f"const test = require('node:test'); test('first', () => {{}}); {crash}",
            "script.test.js": "require('assert').ok(true)",
            "package.json": {"scripts": {"test": "node --test --test-reporter=dot"}},
        },
    )
    run = check(app, "npm test")
    assert statuses(run) == NODE_RESULTS | {
        "broken.test.js": "unloadable",
        "crash.test.js > first": "passed",
        "crash.test.js": "failed",
        "script.test.js": "passed",
    }
    assert_explained(run, "a.test.js > bad", "1 == 2", "a.test.js:2")
    assert run.report.results["broken.test.js"].message.startswith("SyntaxError")
    assert (run.tests.complete, run.tests.skip_reason) == (False, "no database")
    assert "TAP version" not in log_of(run)

    chosen = check(app, "node --test", only=["a.test.js > bad"])
    assert statuses(chosen) == NODE_RESULTS
    assert chosen.tests.complete


def test_a_file_run_by_node_has_the_same_ids_and_prints_what_it_always_did(app):
    write(app, {"a.test.js": NODE_TESTS, "Makefile": "test:\n\t@node -e 0 && node a.test.js\n"})
    run = check(app, "make test")
    assert statuses(run) == NODE_RESULTS

    def without_times(text):
        return [line for line in text.splitlines() if line.strip() and not any(map(str.isdigit, line))]

    plain = subprocess.run(["node", "a.test.js"], cwd=app.root, env=app.env, capture_output=True, text=True)
    assert without_times(plain.stdout)
    assert "\n".join(without_times(plain.stdout)) in "\n".join(without_times(log_of(run)))


def test_a_script_that_calls_run_reports_the_files_that_it_ran(app):
    write(
        app, {"a.test.js": NODE_TESTS, "all.js": "require('node:test').run({files: ['a.test.js']}).resume()"}
    )
    run = check(app, "node all.js")
    assert (statuses(run), run.tests.complete) == (NODE_RESULTS, True)


def test_the_projects_own_node_options_keep_working(app):
    write(
        app,
        {
            "setup.cjs": "globalThis.isReady = true",
            "a.test.js": "require('node:test')('ready', () => require('assert').ok(isReady))",
        },
    )
    added = check(app, 'NODE_OPTIONS="$NODE_OPTIONS -r ./setup.cjs" node --test')
    assert statuses(added) == {"a.test.js > ready": "passed"}
    replaced = check(app, "NODE_OPTIONS='-r ./setup.cjs' node --test")
    assert (replaced.verdict, statuses(replaced)) == (Verdict.PASS, statuses(added))
    flag = "$(node --help | grep -oE -m1 -e '--(experimental-)?permission ')"
    write(app, {"package.json": {"scripts": {"test": "node --permission setup.cjs"}}})
    assert check(app, f"node {flag} --allow-fs-read=$PWD/setup.cjs setup.cjs").verdict == Verdict.PASS


def test_a_script_that_replaces_node_options_gives_results_and_its_tests_see_their_own(app):
    sees = "expect([process.env.NODE_OPTIONS, /tm-results/.test(process.env.PATH)])"
    write(
        app,
        {
            "a.test.mjs": f"test('sees', () => {sees}.toEqual(['--experimental-vm-modules', false]))",
            "package.json": {
                "scripts": {"test": "NODE_OPTIONS=--experimental-vm-modules jest"},
                "jest": {"testMatch": ["**/*.test.mjs"], "transform": {}},
            },
        },
    )
    assert statuses(check(app, "npm test")) == {"a.test.mjs > sees": "passed"}


def test_a_probe_skips_the_linters_that_write_nothing_and_that_no_test_started(app):
    linter = "#!/usr/bin/env node\nconsole.log('linted', ...process.argv.slice(2)); process.exitCode = 1"
    starts = "require('child_process').spawnSync('node', ['tools/node_modules/eslint/bin/eslint.js']).status"
    install = "mkdir -p tools/node_modules/eslint/bin && cp linter tools/node_modules/eslint/bin/eslint.js"
    eslint = "node tools/node_modules/eslint/bin/eslint.js"
    write(
        app,
        {
            "linter": linter,
            "a.test.js": f"require('node:test')('lints', () => require('assert').equal({starts}, 1))",
            "package.json": {"scripts": {"test": f"{eslint} --fix; {eslint} src && node --test"}},
        },
    )
    probe = check(app, f"{install} && npm test", only=["a.test.js > lints"])
    assert statuses(probe) == {"a.test.js > lints": "passed"}
    assert ("linted --fix" in log_of(probe), "linted src" in log_of(probe)) == (True, False)
    assert check(app, f"{install} && npm test").verdict == Verdict.FAIL


@pytest.mark.parametrize(
    ("command", "head", "only_loaded"),
    [
        ("node --test", "const { it } = require('node:test');", set()),
        ("mocha *.test.js", "", set()),
        ("jest --coverage --maxWorkers=2 --no-cache", "", set()),
        ("vitest run --globals", None, {"idle.js"}),
    ],
)
def test_a_probe_learns_which_files_its_tests_ran(app, command, head, only_loaded):
    if head is None:
        module, head = "export function f() {}", "import { f } from './NAME.js'; import './idle.js';"
    else:
        module = "exports.f = function () {}"
        head += "const { f } = require('./NAME'); require('./idle');"
    write(app, {f"{name}.js": module for name in ("a", "b", "c", "idle")})
    write(app, {f"{name}.test.js": head.replace("NAME", name) + "it('t', () => f())" for name in "abc"})
    run = check(app, command, only=["a.test.js > t", "b.test.js > t"])
    assert (run.verdict, run.tests.passed) == (Verdict.PASS, 2)
    assert run.report.ran == {"a.js", "b.js", "a.test.js", "b.test.js"} | only_loaded


def test_a_suite_that_skips_everything_or_has_no_tests_is_not_a_pass(app):
    write(
        app,
        {
            "package.json": {"scripts": {"test": "node --test"}},
            "price.test.js": "require('node:test')('totals', { skip: !process.env.SHOP_DB }, () => {})",
        },
    )
    app.init("npm test")
    skipping = app.tm("verify")
    assert skipping.code and "INCOMPLETE" in skipping.text and "every test was skipped" in skipping.text
    assert "The project works" not in app.tm("status").text
    (app.root / "price.test.js").unlink()
    empty = app.tm("verify")
    assert empty.code and "INCOMPLETE" in empty.text and "no test ran" in empty.text


def expect_style(retried):
    return f"""let tries = 0;
test('bad', () => expect(1).toBe(2));
test('twin', () => {{}});
test('twin', () => {{ {NESTED} }});
test.skip('needs', () => {{}});
test.todo('later');
describe('cart', () => {{ {retried} }});
"""


EXPECT_RESULTS = {f"a.test.js > {name}": status for name, status in (
    ("bad", "failed"),
    ("twin", "passed"),
    ("twin (2)", "passed"),
    ("needs", "skipped"),
    ("later", "skipped"),
    ("cart > adds", "passed"),
)}  # fmt: skip


def test_jest_reports_beside_the_configured_reporter(app):
    retried = "jest.retryTimes(1); test('adds', () => expect(tries++).toBe(1))"
    write(
        app,
        {
            "a.test.js": expect_style(retried),
            "broken.test.js": "require('./absent')",
            "known.test.js": "test.failing('bug', () => { throw new Error('known') })",
            "mine.js": "module.exports = class { onRunComplete() { console.log('my reporter') } }",
            "package.json": {"jest": {"reporters": ["<rootDir>/mine.js"], "transform": {}}},
        },
    )
    run = check(app, "node -e 0 && npx jest --maxWorkers=2")
    assert statuses(run) == EXPECT_RESULTS | {
        "broken.test.js": "unloadable",
        "known.test.js > bug": "skipped",
    }
    assert_explained(run, "a.test.js > bad", "expect(received).toBe(expected)", "a.test.js:2")
    assert "my reporter" in log_of(run) and "Test Suites:" not in log_of(run)

    chosen = check(app, "jest", only=["a.test.js > bad"])
    assert (statuses(chosen), chosen.tests.complete) == (EXPECT_RESULTS, True)

    write(app, {"broken.test.js": "test('dies', () => process.exit(3))"})
    crashed = check(app, "jest --runInBand")
    assert statuses(crashed).items() >= EXPECT_RESULTS.items()
    assert not crashed.tests.complete


def test_vitest_reports_beside_the_configured_reporter(app):
    retried = "test('adds', { retry: 1 }, () => expect(tries++).toBe(1))"
    write(
        app,
        {
            "a.test.js": expect_style(retried),
            "broken.test.js": "import './absent.js'",
            "known.test.js": "test.fails('bug', () => { throw new Error('known') })",
            "vitest.config.mjs": "export default { test: { globals: true, reporters: ['tap-flat'] } }",
        },
    )
    run = check(app, "vitest run")
    assert statuses(run) == EXPECT_RESULTS | {
        "broken.test.js": "unloadable",
        "known.test.js > bug": "skipped",
    }
    assert_explained(run, "a.test.js > bad", "expected 1 to be 2", "a.test.js:2")
    assert "TAP version" in log_of(run) and "Test Files" not in log_of(run)

    chosen = check(app, "vitest run", only=["a.test.js > bad"])
    assert (statuses(chosen), chosen.tests.complete) == (EXPECT_RESULTS, True)

    write(app, {"broken.test.js": "test('dies', () => process.kill(process.pid, 'SIGKILL'))"})
    crashed = check(app, "vitest run broken")
    assert (crashed.verdict, crashed.tests.complete) == (Verdict.FAIL, False)


MOCHA_TESTS = f"""let tries = 0;
it('bad', () => assert.equal(1, 2));
it('twin', () => {{}});
it('twin', () => {{ {NESTED} }}).timeout(0);
it('needs', function () {{ this.skip() }});
it('later');
describe('cart', () => {{ it('adds', () => assert.equal(tries++, 1)).retries(1) }});
"""


def test_mocha_reports_beside_the_users_reporter(app):
    write(
        app,
        {
            "a.test.js": MOCHA_TESTS,
            "globals.test.js": "global.assert = require('assert'); it('other', () => {})",
            "crash.js": "it('first', () => {}); it('dies', () => process.exit(3))",
            "broken.js": "syntax error(",
            ".mocharc.json": {"reporter": "tap"},
        },
    )
    run = check(app, "mocha *.test.js")
    assert statuses(run) == EXPECT_RESULTS | {"globals.test.js > other": "passed"}
    assert_explained(run, "a.test.js > bad", "1 == 2", "a.test.js:2")
    assert run.tests.complete and "not ok 1 bad" in log_of(run)

    assert statuses(check(app, "mocha --no-warnings *.test.js", only=["a.test.js > bad"])) == EXPECT_RESULTS
    bailed = check(app, "mocha --bail *.test.js")
    assert (statuses(bailed), bailed.tests.complete) == ({"a.test.js > bad": "failed"}, False)
    crashed = check(app, "mocha crash.js")
    assert (statuses(crashed), crashed.tests.complete) == ({"crash.js > first": "passed"}, False)
    assert statuses(check(app, "mocha broken.js")) == {"broken.js": "unloadable"}


def test_ava_reports_tests_and_files_that_crash(app):
    write(
        app,
        {
            "a.test.js": f"""const test = require('ava');
test('bad', (t) => t.is(1, 2));
test('good', (t) => {{ {NESTED}; t.pass() }});
test.skip('needs', () => {{}});
test.failing('bug', (t) => t.fail());""",
            "broken.test.js": "syntax error(",
            "crash.test.js": "require('ava')('dies', () => process.exit(3))",
        },
    )
    expected = {
        "a.test.js > bad": "failed",
        "a.test.js > good": "passed",
        "a.test.js > needs": "skipped",
        "a.test.js > bug": "skipped",
    }
    run = check(app, "ava")
    assert statuses(run) == expected | {"broken.test.js": "unloadable", "crash.test.js": "failed"}
    assert_explained(run, "a.test.js > bad", "Difference", "a.test.js:2")
    chosen = check(app, "ava --tap", only=["a.test.js > bad"])
    assert "TAP version" in log_of(chosen)
    assert (statuses(chosen), chosen.tests.complete) == (expected, True)


def test_playwright_reports_a_browser_test_beside_the_configured_reporter(app):
    need(shutil.which("chromium"), "chromium is missing")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    use = {"launchOptions": {"executablePath": shutil.which("chromium"), "args": quiet}}
    start = "const { test, expect } = require('@playwright/test');\n"
    write(
        app,
        {
            "playwright.config.js": f"module.exports = {json.dumps({'use': use, 'reporter': 'junit'})}",
            "a.spec.js": f"""{start}test('bad', () => expect(1).toBe(2));
test('needs', () => {{ {NESTED}; test.skip(true, 'no database') }});
test('bug', () => {{ test.fail(); expect(1).toBe(2) }});""",
            "page.spec.js": f"""{start}test.describe('page', () => {{
  test.describe.configure({{ retries: 1 }});
  test('retried', ({{}}, info) => expect(info.retry).toBe(1));
  test('dies', ({{}}, info) => process.exit(3));
}});
test('shows', async ({{ page }}) => {{
  await page.setContent('<h1>Shop</h1>');
  await expect(page.locator('h1')).toHaveText('Shop');
}});""",
        },
    )
    expected = {"a.spec.js > bad": "failed", "a.spec.js > needs": "skipped", "a.spec.js > bug": "skipped"}
    run = check(app, "playwright test")
    assert statuses(run) == expected | {
        "page.spec.js > page > retried": "passed",
        "page.spec.js > page > dies": "failed",
        "page.spec.js > shows": "passed",
    }
    assert_explained(run, "a.spec.js > bad", "expect(received).toBe(expected)", "a.spec.js:2")
    assert run.tests.skip_reason == "no database" and "<testsuites" in log_of(run)
    assert statuses(check(app, "playwright test", only=["a.spec.js > bad"])) == expected
    write(app, {"page.spec.js": "syntax error("})
    assert statuses(check(app, "playwright test")) == {"page.spec.js": "unloadable"}


def test_bun_is_read_from_its_output(app):
    inner = "Bun.spawnSync(['bun', 'test', './inner.cjs'], { stdout: 'inherit', stderr: 'inherit' })"
    retried = f"test('adds', () => {{ {inner}; expect(tries++).toBe(1) }}, {{ retry: 1 }})"
    suite = expect_style(retried).replace(NESTED, "console.log('note.js:')")
    write(app, {"a.test.js": suite.replace("expect(1).toBe(2)", "{ expect(1).toBe(2) }")})
    run = check(app, "bun test")
    assert (statuses(run), run.tests.complete) == (EXPECT_RESULTS, True)
    assert_explained(run, "a.test.js > bad", "expect(received).toBe(expected)", "a.test.js:2")
    assert not check(app, "bun test --bail").tests.complete
    hidden = check(app, "bun test --dots -t twin")
    assert (hidden.verdict, hidden.tests) == (Verdict.PASS, None)

    write(
        app,
        {
            "broken.test.js": "syntax error(",
            "crash.js": "test('first', () => {}); test('dies', () => process.exit(3))",
        },
    )
    installed_for_all = "PATH=${PATH#*:}:$PWD/node_modules/.bin"
    assert statuses(check(app, f"{installed_for_all} bun test", only=["a.test.js > bad"])) == EXPECT_RESULTS
    assert statuses(check(app, "bun test broken")) == {"broken.test.js": "unloadable"}
    crashed = check(app, "bun test ./crash.js")
    assert (statuses(crashed), crashed.tests.complete) == ({"crash.js > first": "passed"}, False)


@pytest.mark.parametrize("command", ["npm test --workspaces", "pnpm -r test"])
def test_equal_tests_in_the_packages_of_a_workspace_stay_apart(app, command):
    scripts = {"api": "node --test", "cli": "mocha *.test.js", "web": "bun test", "www": "bun test"}
    write(app, {"package.json": {"workspaces": ["apps/*"]}, "pnpm-workspace.yaml": "packages: [apps/*]"})
    for name, script in scripts.items():
        it = "require('node:test')" if name == "api" else "it"
        write(
            app,
            {
                f"apps/{name}/package.json": {"name": name, "version": "1.0.0", "scripts": {"test": script}},
                f"apps/{name}/a.test.js": f"{it}('works', () => {{}}); {it}('is {name}', () => {{}})",
            },
        )
    run = check(app, command)
    assert statuses(run) == {
        f"apps/{name}/a.test.js > {title}": "passed" for name in scripts for title in ("works", f"is {name}")
    }
    assert (run.verdict, run.tests.complete) == (Verdict.PASS, True)


@pytest.mark.parametrize("command", ["mocha a.test.js", "jest --runInBand"])
def test_a_runner_that_a_test_ends_with_exit_code_0_has_not_passed(app, command):
    app.write("a.test.js", "it('first', () => {}); it('ends', () => process.exit(0)); it('last', () => {})")
    assert check(app, command).cause == "stopped_early"


def test_mocha_that_a_hook_ends_after_its_last_test_has_passed(app):
    app.write("a.test.js", "it('only', () => {}); after(() => process.exit(0))")
    assert check(app, "mocha a.test.js").verdict == Verdict.PASS
