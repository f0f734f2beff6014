import re
import shutil
from pathlib import Path

import pytest

from checking import check, write_files
from support import need

CART = """
    package cart

    import ("fmt"; "os"; "os/exec"; "testing")

    func TestTotal(t *testing.T) {
        t.Run("no items", func(t *testing.T) { t.Parallel(); t.Log("a passing test's log") })
        t.Run("rounds", func(t *testing.T) { t.Parallel(); t.Errorf("got 10,\\nwant 10.45") })
    }
    func TestLater(t *testing.T) { t.Skip("needs a database") }
    func TestUnfinishedLine(t *testing.T) { fmt.Print("no line end ") }
    func TestStartsGo(t *testing.T) {
        inner := exec.Command("go", "test", "-v", "-vet=off", "./testdata/inner")
        inner.Stdout = os.Stdout
        if inner.Run() == nil { t.Fatal("it passed") }
    }
    func Example() {
        fmt.Println("hi")
        // Output: hi
    }
"""


def package(name, body):
    return f'package {name}\nimport ("os"; "testing")\nvar _ = os.Exit\n{body}\n'


@pytest.fixture
def go(project, sandbox):
    need(program := shutil.which("go"), "go is missing")
    project.env["PATH"] = f"{Path(program).parent}:{project.env['PATH']}"
    write_files(project, {"go.mod": "module example.com/shop\ngo 1.19\n"})
    return project


def test_every_test_is_known_and_the_output_is_that_of_plain_go_test(go):
    failing = 'func TestInner(t *testing.T) { t.Fatal("inner") }'
    panics = "func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { var m map[int]int; m[0] = 1 }"
    files = {
        "cart/cart_test.go": CART,
        "cart/testdata/inner/inner_test.go": package("inner", failing),
        "tax/tax_test.go": package("tax", "func TestTotal(t *testing.T) {}"),
        "panics/a_test.go": package("panics", f"{panics}\nfunc TestC(t *testing.T) {{}}"),
        "exits/a_test.go": package("exits", "func TestExit(t *testing.T) { os.Exit(3) }"),
        "broken/a_test.go": package("broken", "func TestA(t *testing.T) { missing() }"),
        "Makefile": "test:\n\tgo test -vet=off ./...\n",
    }
    write_files(go, files)
    run = check(go, "echo linted && make test; echo plain:; GOFLAGS=-tags=none go test -vet=off ./cart")
    assert {id.removeprefix("example.com/shop/"): status for id, status in run.statuses.items()} == {
        "cart.TestTotal": "failed",
        "cart.TestTotal/no_items": "passed",
        "cart.TestTotal/rounds": "failed",
        "cart.TestLater": "skipped",
        "cart.TestUnfinishedLine": "passed",
        "cart.TestStartsGo": "passed",
        "cart.Example": "passed",
        "tax.TestTotal": "passed",
        "panics.TestA": "passed",
        "panics.TestB": "failed",
        "exits.TestExit": "failed",
        "broken": "failed",
    }, run.log
    assert (run.counts.complete, run.counts.skip_reason) == (False, "needs a database")
    rounds, panic, broken = (
        run.results[f"example.com/shop/{id}"] for id in ("cart.TestTotal/rounds", "panics.TestB", "broken")
    )
    assert (rounds.message, rounds.frames) == ("got 10,\nwant 10.45", ("cart/cart_test.go:7",))
    assert "assignment to entry in nil map" in panic.message and panic.frames == ("panics/a_test.go:5",)
    assert broken.is_load_failure and "undefined: missing" in broken.message
    untimed = re.sub(r"\d+\.\d+s", "", run.log)
    watched, plain = re.findall(r"(?s)--- FAIL: TestTotal .*?no line end ", untimed)
    assert watched == plain


def test_results_that_setup_cached_are_run_again_under_the_projects_own_flags(go):
    tagged = "//go:build db\n\n" + package("shop", "func TestTagged(t *testing.T) {}")
    leaves = 'c := exec.Command("sleep", "600"); c.Stdout = os.Stdout; c.Start()'
    files = {
        "db_test.go": tagged,
        "a_test.go": 'package shop\nimport ("os"; "os/exec"; "testing")\n'
        f"func TestLeavesAProcess(t *testing.T) {{ if os.Getenv(`LEAVE`) != `` {{ {leaves} }} }}",
        "tool/main.go": 'package main\nfunc main() { println("the tool ran") }',
    }
    write_files(go, files)
    setup = "go env -w 'GOFLAGS=-tags=db -vet=off' && go test ."
    run = check(go, "go run ./tool && go test . && LEAVE=1 go test -json .", setup=setup, timeoutSeconds=120)
    assert (run.verdict, run.counts.passed, run.counts.complete) == ("PASS", 2, True), run.log
    assert "the tool ran" in run.log and '"Action":"pass"' in run.log

    only = [run.results["example.com/shop.TestTagged"]]
    assert check(go, "go vet ./absent && go test -v -tags=db", only).statuses == {
        "example.com/shop.TestTagged": "passed"
    }
