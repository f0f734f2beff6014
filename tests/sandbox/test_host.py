import os
import shutil
import signal
import subprocess
from threading import Event

import psutil
import pytest

from support import need, wait_for
from tm_sandbox import backends, supervision
from tm_sandbox.protocol import Exited, Share, Unavailable

pytestmark = pytest.mark.backend("host")


def test_no_link_to_a_cache_is_left(world):
    world.output("test -L ~/.npm", caches=[Share(world.base / "cache", "home/.npm")])
    assert list((world.scratch / "home").iterdir()) == []


def test_a_job_that_swaps_a_shares_parent_for_a_link_deletes_nothing_outside(world):
    kept = world.write("outside/uv/file")
    cache = Share(world.base / "cache", "home/.cache/uv")
    world.output('rm -r ~/.cache; ln -s "$1" ~/.cache', world.base / "outside", caches=[cache])
    assert kept.exists()


def test_a_killed_supervisor_is_a_death_by_signal_and_its_job_ends(world, pulse):
    with world.start(world.job(f"{pulse.hold}sleep 60")) as caller:
        pulse.wait_to_hear(b"up")
        wait_for(lambda: "started" in (world.scratch / "supervisor-report").read_text())
        (supervisor,) = psutil.Process(caller.pid).children()
        supervisor.kill()
        assert b"Exited" in caller.communicate(timeout=30)[0]
    wait_for(lambda: not pulse.alive())


def test_clean_up_ends_a_job_whose_caller_and_supervisor_were_both_killed(world, pulse):
    with world.start(world.job(f"{pulse.hold}sleep 60")) as caller:
        pulse.wait_to_hear(b"up")
        wait_for(lambda: "started" in (world.scratch / "supervisor-report").read_text())
        (supervisor,) = psutil.Process(caller.pid).children()
        caller.send_signal(signal.SIGSTOP)
        supervisor.kill()
        caller.kill()
    assert pulse.alive()
    backends.clean_up(world.scratch)
    wait_for(lambda: not pulse.alive())


def test_clean_up_spares_a_stranger_with_the_jobs_number(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd="/", start_new_session=True) as stranger:
        (tmp_path / "backend").write_text("host")
        (tmp_path / "supervisor-report").write_text(f"started {stranger.pid}\n")
        backends.clean_up(tmp_path)
    assert stranger.returncode == 0


def test_a_wrapper_runs_the_job_and_a_missing_one_is_unavailable(world):
    job, said = world.job("echo $WRAPPED"), bytearray()
    assert supervision.run(job, said.extend, Event(), ["/usr/bin/env", "WRAPPED=yes"]) == Exited(0)
    assert isinstance(supervision.run(job, said.extend, Event(), ["/no/such/wrapper"]), Unavailable)
    assert said == b"yes\n"


def test_without_adoption_a_detached_child_that_was_seen_is_ended(world, pulse, monkeypatch):
    """As on macOS, which cannot be had here: the real supervisor, with adoption switched off."""
    need(shutil.which("setsid"), "setsid")
    code = f"""
import runpy
supervisor = runpy.run_path({os.fspath(supervision._SUPERVISOR)!r})["main"]
names = supervisor.__globals__
survey = names["Family"].survey
def survey_and_tell(family):
    survey(family)
    if any(process.name() == "tail" for process in family.known):
        open("seen", "w").close()
names["Family"].survey, names["adopt_orphans"] = survey_and_tell, lambda: False
supervisor()
"""
    monkeypatch.setattr(supervision, "_SUPERVISOR", world.write("supervisor.py", code))
    job = world.job(f"{pulse.hold}setsid tail -f /dev/null & until [ -e seen ]; do sleep 0.02; done")
    assert world.backend.run(job, print, Event()) == Exited(0)
    assert not pulse.alive()
