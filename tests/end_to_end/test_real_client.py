"""Opt-in: TM_TEST_CLAUDE=/path/to/claude, from the npm package @anthropic-ai/claude-code.

The client runs with a temporary HOME and a dummy key, in a network of its own that holds only the model.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CLIENT = os.environ.get("TM_TEST_CLAUDE")


@pytest.mark.skipif(not CLIENT, reason="opt-in: set TM_TEST_CLAUDE to a Claude Code client")
@pytest.mark.usefixtures("sandbox")
def test_the_real_client_is_told_of_its_break_and_bisect_names_the_command(project):
    project.write("cart.py", "RATE = 0.1\n")
    project.init("python3 -B -c 'import cart; assert cart.RATE == 0.1'")
    project.tm("hook", "install", "--agent", "claude-code", code=0)
    commands = ["echo notes > NOTES.md", "sed -i 's/0.1/0.5/' cart.py", "echo more >> NOTES.md"]
    requests = project.base / "requests.jsonl"
    offline = [
        "unshare",
        "--net",
        *["--map-root-user"] * bool(os.geteuid()),
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    model = [sys.executable, Path(__file__).with_name("scripted_model.py"), CLIENT, requests, *commands]
    subprocess.run([*offline, *model], cwd=project.root, env=project.env, check=True)

    told = ["now fails its check" in line for line in requests.read_text().splitlines()]
    assert told[-1]
    assert not any(told[:-1])
    cause = project.json("bisect", code=0)["cause"]
    assert (cause["prompt"], cause["command"]) == ("Change the rate", commands[1])
