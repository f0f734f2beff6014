"""Pipelines in real shells. This computer's `bash --posix` stands in for macOS's sh."""

import shutil
import subprocess
import sys

import pytest

from support import need
from tm.verify.world import pipelines, script

FLOOD = f"{sys.executable} -Sc 'while 1: print(99999 * \"x\")'"


@pytest.fixture(params=["bash", "bash --posix", "dash", "busybox sh"])
def run(request, tmp_path):
    shell = request.param.split()
    need(shutil.which(shell[0]), f"{shell[0]} is missing")
    (tmp_path / "tmp").mkdir()

    def run(text):
        env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path / "tmp")}
        argv = [*shell, "-c", text]
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=20)
        assert not list((tmp_path / "tmp").iterdir())
        return done.returncode, done.stdout

    return run


CODES = {
    "(exit 3) | tee log": 3,
    "false | true": 1,
    "true | (exit 4) | cat": 4,
    "(exit 3) | (exit 4)": 4,
    "(exit 141) | cat": 141,
    "exec false | cat": 1,
    "no-such-program 2>&1|cat>log": 127,
    "(seq 9999; exit 3) | head -1": 3,
    "(echo ok; sleep 0.1; exit 3) | grep -q ok": 3,
    "false | cat && exit 0; exit 5": 5,
    "false | cat || exit 6": 6,
    "yes | head -1": 0,
    "yes | cat | head -1 && exit 7": 7,
    "yes | (exit 3)": 3,
    "cat /dev/zero | head -c 1 >/dev/null": 0,
    "while :; do echo y; done | head -1": 0,
    f"{FLOOD} | head -c 1": 0,
    "f() { false | cat; }; f": 1,
    "for a in 1; do case $a in 1|2) false | cat;; esac; done": 1,
    "if false | cat; then exit 0; else exit 8; fi": 8,
    "{ false | cat; } | cat": 1,
    "a=$(false|cat)": 1,
    "false |\n  cat # a | comment\ntrue": 1,
    "cat <<E | (cat; exit 3) | cat\na | ' b\nE\ntrue": 3,
}


def test_a_pipeline_fails_when_a_part_does_unless_its_reader_closed_it(run):
    assert {text: run(script.argv(text)[-1])[0] for text in CODES} == CODES


def test_all_else_means_what_it_did(run):
    for text in [
        "echo 'a | b' \"c | $(echo d | tr d e)\" f\\|g ${x:-h|i} $((1|2)) | cat",
        "false; echo $? | cat",
        "a=1; echo 2 | read a; echo $a $# done fi } | cat",
        "echo a >| f; cat <f | cat 2>&1 >g; cat g",
        "set -e; { false; echo no; } | cat || true",
        "set -euf; PATH=/none; IFS=0; echo a | { read a; echo $a; }",
        "trap 'echo bye' EXIT; echo a | cat; echo b",
        "echo a | while read a; do if true; then echo $a | cat; fi done",
        "! (echo error; exit 1) | grep error",
        "if (echo error; exit 1) | grep -q error; then exit 1; fi",
        "true | sleep 30 & kill $!; wait $!; echo ended",
        "cat <<-'E' | cat\n\ta | $b\n\tE\necho `echo c | cat`",
        "exec 3>&1; { echo a >&3; } | cat",
    ]:
        assert run(pipelines.made_strict(text)) == run(text), text


def test_a_writer_that_waits_for_its_reader_to_close_still_ends(tmp_path):
    text = "echo ready >log; timeout 15 tail -f log | grep -q ready"
    assert subprocess.run(script.argv(text), cwd=tmp_path, timeout=10).returncode == 0


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("[[ a =~ ^(a|b)$ && 1 < 2 ]] && a=(1 2) && ((1|2)) && false |& cat", 1),
        ("function f { cat <(echo a) | (exit 3) | cat; }; for ((i=0;i<1;i++)); do f; done", 3),
        ("(exit 3) | cat; exit $((PIPESTATUS[0] + 1))", 4),
        ("set +o pipefail; false | cat", 0),
        ("echo 'open | cat", 2),
        ("| cat", 2),
    ],
)
def test_the_syntax_of_bash_is_understood(text, code):
    assert subprocess.run(script.argv(text), capture_output=True).returncode == code
