import os
import shutil
from pathlib import Path

import pytest

from checking import check, write_files
from support import need

CART = """
    /// ```
    /// assert_eq!(cart::total(), 10);
    /// ```
    /// ```ignore
    /// later
    /// ```
    pub fn total() -> u32 { 10 }

    #[test] fn rounds() { assert_eq!(total(), 11, "the total"); }
    #[test] #[should_panic] fn refuses() { panic!() }
    #[test] #[ignore = "needs a database"] fn later() {}
    #[test] fn starts_tests_and_leaves_a_process() {
        use std::process::Command;
        Command::new(std::env::current_exe().unwrap()).arg("rounds").status().unwrap();
        Command::new("sleep").arg("600").spawn().unwrap();
    }
"""
ALL = {
    "cart/src/lib.rs::rounds": "failed",
    "cart/src/lib.rs::refuses": "passed",
    "cart/src/lib.rs::later": "skipped",
    "cart/src/lib.rs::starts_tests_and_leaves_a_process": "passed",
    "cart/tests/api.rs::works": "passed",
    "tax/tests/api.rs::works": "passed",
    "cart/src/lib.rs - total": "passed",
    "cart/src/lib.rs - total (2)": "skipped",
}


def manifest(name):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


@pytest.fixture
def cargo(project, sandbox):
    need(program := shutil.which("cargo"), "cargo is missing")
    project.env["PATH"] = f"{Path(program).parent}:{project.env['PATH']}"
    if os.path.isdir(rustup := os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))):
        project.env["RUSTUP_HOME"] = rustup
    return project


@pytest.fixture
def workspace(cargo):
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["cart", "tax"]\n',
        ".cargo/config.toml": '[env]\nmy-tool = "a *"\n',
        "cart/Cargo.toml": manifest("cart"),
        "cart/src/lib.rs": CART,
        "cart/tests/api.rs": "#[test] fn works() {}",
        "tax/Cargo.toml": manifest("tax"),
        "tax/tests/api.rs": '#[test] fn works() { assert_eq!(std::env::var("my-tool").unwrap(), "a *") }',
    }
    write_files(cargo, files)
    return cargo


@pytest.mark.parametrize("quiet", ["", "-q"])
def test_every_test_of_a_workspace_is_known(workspace, quiet):
    run = check(workspace, f"true && cargo test {quiet} --no-fail-fast", timeoutSeconds=120)
    assert (run.statuses, run.counts.complete) == (ALL, True), run.log
    rounds = run.results["cart/src/lib.rs::rounds"]
    assert "the total" in rounds.message and rounds.frames == ("cart/src/lib.rs:9",)
    assert "test result: FAILED. 2 passed; 1 failed; 1 ignored" in run.log
    assert quiet or run.counts.skip_reason == "needs a database"


def test_stopping_at_the_first_failure_is_incomplete_but_every_chosen_test_runs(workspace):
    run = check(workspace, "cargo test --tests")
    assert (run.verdict, run.counts.complete, len(run.results)) == ("FAIL", False, 4), run.log
    rounds = run.results["cart/src/lib.rs::rounds"]
    later = rounds._replace(id="tax/tests/api.rs::works", file="tax/tests/api.rs")
    chosen = check(workspace, "cargo clippy -- --no-such-option && cargo test", [rounds, later]).statuses
    assert chosen == {rounds.id: "failed", later.id: "passed"}


def test_a_crash_keeps_what_was_reported_and_a_compiler_error_is_named(cargo):
    crashing = 'fn main() { println!("it ran") }\n#[test] fn a() {}\n#[test] fn b() { std::process::abort() }'
    write_files(cargo, {"Cargo.toml": manifest("shop"), "src/main.rs": crashing})
    run = check(cargo, "cargo run -q && cargo test -- --test-threads=1")
    assert run.statuses == {"src/main.rs::a": "passed", "src/main.rs": "failed"}, run.log
    assert not run.counts.complete and "it ran" in run.log and "SIGABRT" in run.log

    cargo.write("src/main.rs", "fn main() { missing() }")
    run = check(cargo, "cargo test")
    assert run.counts is None and "cannot find function `missing`" in run.failing[0]


def test_the_projects_own_runner_stays(cargo):
    files = {
        "Cargo.toml": manifest("shop"),
        "src/main.rs": '#[test] fn a() { std::env::var("OWN").unwrap(); }',
        ".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'env OWN=1'\n",
    }
    write_files(cargo, files)
    run = check(cargo, "cargo test")
    assert (run.verdict, run.counts) == ("PASS", None), run.log


def test_a_runner_that_the_command_sets_leaves_the_exit_code_to_decide(cargo):
    write_files(cargo, {"Cargo.toml": manifest("shop"), "src/lib.rs": "#[test] fn a() {}"})
    variable = "CARGO_TARGET_$(rustc -vV | sed -n 's/^host: //p' | tr a-z- A-Z_)_RUNNER"
    run = check(cargo, f"env {variable}=env cargo test")
    assert (run.verdict, run.counts) == ("PASS", None), run.log
