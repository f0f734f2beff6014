import pytest

from tm.verify.results.failures import failing_tests

LOGS = {
    "pytest": (
        "a.py::test_ok PASSED\nERROR    root:a.py:3 logged\nFAILED a.py::test_a[x - y] - assert [0] == [1]\n"
        "FAILED a.py::T::test_b\nERROR b.py\n",
        ["a.py::test_a[x - y]", "a.py::T::test_b", "b.py"],
    ),
    "unittest": ("FAIL: test_b (a.T.test_b)\nFAILED (failures=1)\n", ["test_b (a.T.test_b)"]),
    "tap": ("ok 1 - a\n    not ok 2 - rounds up\nnot ok 3 - later # TODO\n", ["rounds up"]),
    "spec": ("  ✖ rounds up (1.2ms)\n✖ failing tests:\n✖ rounds up (1.2ms)\n", ["rounds up"]),
    "jest": (
        "FAIL ./a.test.js\n  ● Console\n  ● cart › rounds\nFAIL ./b.test.js\n  ● Test suite failed to run\n",  # noqa: RUF001
        ["cart › rounds", "./b.test.js"],  # noqa: RUF001
    ),
    "vitest": (
        " FAIL  b.test.js [ b.test.js ]\n\x1b[41m\x1b[1m FAIL \x1b[22m\x1b[49m a.test.js > cart > rounds\r\n",
        ["b.test.js", "a.test.js > cart > rounds"],
    ),
    "mocha": (
        "      1) rounds up\n\n  1 failing\n\n  1) cart\n       total\n         rounds up:\n     Error: no\n",
        ["cart total rounds up"],
    ),
    "bun": ("(pass) a\n(fail) cart > rounds [0.12ms]\n", ["cart > rounds"]),
    "cargo": ("test a::b ... FAILED\ntest result: FAILED. 0 passed\n", ["a::b"]),
    "go": ("--- FAIL: TestA (0.00s)\nFAIL\texample.com/a [build failed]\n", ["TestA", "example.com/a"]),
    "surefire": (
        "[ERROR] Tests run: 2, Failures: 2, Time elapsed: 0.1 s <<< FAILURE! - in ATest\n"
        "[ERROR] isOne(ATest)  Time elapsed: 0.01 s  <<< FAILURE!\n"
        "[ERROR] a.ATest.isTwo -- Time elapsed: 0.01 s <<< ERROR!\n",
        ["isOne(ATest)", "a.ATest.isTwo"],
    ),
    "gradle": ("> Task :test FAILED\nATest > isOne FAILED\n", ["ATest > isOne"]),
    "tsc": (
        "t.ts(1,5): error TS2322: No.\nu.ts:1:5 - error TS1: No.\n",
        ["t.ts TS2322: No.", "u.ts TS1: No."],
    ),
    "gcc": ("a.c:2:9: warning: odd\na.c:3:1: error: expected ';'\n", ["a.c expected ';'"]),
    "rustc": ("error[E0308]: mismatched types\n --> src/lib.rs:1:2\n", ["mismatched types src/lib.rs"]),
    "pnpm": ("packages/b test: ok 1 - a\npackages/b test: not ok 2 - rounds up\n", ["rounds up"]),
}


@pytest.mark.parametrize("runner", LOGS)
def test_failing_tests_are_named(runner):
    log, names = LOGS[runner]
    assert failing_tests(log) == names


@pytest.mark.parametrize("width", [390, 1_000_000])
@pytest.mark.parametrize(
    ("start", "filler"),
    [
        ("", " "),
        ("", "a"),
        ("FAILED a::", "b[] - "),
        ("not ok 1 ", "# time"),
        (" FAIL  ", "a > "),
        ("  1) ", "a "),
    ],
)
def test_a_megabyte_of_near_misses_neither_hangs_nor_floods(start, filler, width):
    log = (start + filler * (width // len(filler)) + "!\n") * (1_000_000 // width)
    assert len(failing_tests(log)) <= 1
