"""Scrubbing does work in proportion to its input. Were it quadratic, these sizes would outlast a hook."""

import pytest

from agent import Claude
from tm.secrets import learning
from tm.secrets.outgoing import Level, Policy
from tm.sessions.scrub import Scrubber
from tm.store import events


def test_a_long_command_that_mentions_dotenv_is_recorded(project):
    project.init("true")
    Claude(project).begin("Bash", command="source .env\necho '" + "<td>x</td>" * 200_000 + "' > page.html")
    assert len(project.json("sessions show")["events"]) == 1
    assert project.json("hook status")["problems"] == []


@pytest.mark.parametrize("shape", ["lines", "items"])
def test_the_work_on_an_output_is_bounded_by_what_is_kept(project, monkeypatch, shape):
    project.init("true")
    asked = []
    original = Policy.names_secret_file
    monkeypatch.setattr(Policy, "names_secret_file", lambda *args: asked.append(1) or original(*args))
    counts = []
    with project.opened() as opened:
        for size in (50_000, 200_000):
            lines = [f"svc{number}/.env:PORT=decoy" for number in range(size)]
            asked.clear()
            _, _, kept = Scrubber(opened).call(
                {}, {"stdout": "\n".join(lines) if shape == "lines" else lines}
            )
            assert "decoy" not in kept
            assert kept.endswith(f"svc{size - 1}/.env:[redacted]")
            counts.append(len(asked))
    assert counts[0] == counts[1]


def test_json_of_any_depth_is_scrubbed(project):
    project.init("true")
    value = {"api_key": "decoy"}
    for _ in range(20_000):
        value = [value]
    with project.opened() as opened:
        assert Scrubber(opened).call({}, value)[2] == "api_key: [redacted]"


def test_history_is_read_once_however_many_secrets_are_new_and_not_at_all_if_none_is(project, monkeypatch):
    project.init("true")
    secrets = [f"made-up-{number:05}-value" for number in range(2000)]
    Claude(project).prompt(f"Use {secrets[7]} and {secrets[-1]}")
    passes = []
    original = events.rewrite_texts
    monkeypatch.setattr(learning.events, "rewrite_texts", lambda *args: passes.append(original(*args)))
    text = "".join(f"K{number}={secret}\n" for number, secret in enumerate(secrets))
    project.steps({".env": text}, {".env": text + "PORT=1\n"})
    assert len(passes) == 1
    assert project.json("sessions show")["events"][0]["title"] == "Use [redacted] and [redacted]"


@pytest.mark.parametrize(
    ("start", "repeated", "end"), [("", "token=", "("), ("-----BEGIN ", "PRIVATE KEY", ""), ("", "+", "!")]
)
def test_a_text_that_nearly_matches_all_along_is_scrubbed(project, start, repeated, end):
    project.init("true")
    text = start + repeated * (1_000_000 // len(repeated)) + end
    with project.opened() as opened:
        shown = Policy(opened.root, opened.store, opened.settings, Level.SHOWN)
        assert shown.text(f"{text}\npassword=decoy1").endswith("\npassword=[redacted]")
