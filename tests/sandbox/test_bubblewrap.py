import os
import shutil
import socket
import stat
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from support import need, read_tree, wait_for
from tm_sandbox import backends
from tm_sandbox.bubblewrap import system
from tm_sandbox.protocol import Share, Unavailable

pytestmark = pytest.mark.backend("bubblewrap")

CONNECT = """
import socket, sys
for name in sys.argv[1:]:
    print("refused" if socket.socket(socket.AF_UNIX).connect_ex(name.replace("@", "\\0")) else "reached")
"""


def wrap_bwrap(world, monkeypatch, script):
    """Put a script in front of the real bwrap, which it finds in $real."""
    world.write("bin/bwrap", f"#!/bin/sh\nreal={shutil.which('bwrap')}\n{script}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{world.base}/bin:{os.environ['PATH']}")


def test_project_inside_a_toolchain_inside_home(world):
    world.project = world.folder("home/.tool/src/app")
    secrets = world.write("home/key"), world.write("home/.tool/src/app/.env")
    tool, _ = world.write("home/.tool/run"), world.write("scratch/copy/code")
    seen = world.readable(*secrets, tool, world.project / "code", read_paths=[tool.parent])
    assert seen == [tool, world.project / "code"]


def test_home_and_scratch_inside_a_shown_folder(world):
    secrets = world.write("home/key"), world.write("scratch/log")
    shown = world.write("beside"), world.write("home/.tool/run"), world.write("scratch/given")
    assert world.readable(*secrets, *shown, read_paths=[world.base, *shown[1:]]) == list(shown)


def test_project_and_home_inside_a_hidden_folder(world):
    tool, _ = world.write("home/.tool/run"), world.write("scratch/copy/code")
    fields = {"read_paths": [world.base, tool.parent], "hidden": [world.base]}
    assert world.readable(world.write("beside"), tool, "code", **fields) == [tool, Path("code")]


@pytest.mark.parametrize("project", ["/usr/share", "/opt", "/tmp"])
def test_the_project_can_be_a_folder_that_every_job_has(world, project):
    world.project = Path(project)
    assert world.output('touch mine "$TMPDIR/t" ~/h; ls -A "$1"', project) == "mine\n"


@pytest.mark.parametrize("home", ["/", "/bin", "/tmp", "/nonexistent", "project/inner"])
def test_a_home_that_cannot_be_replaced_gets_another_path(world, home):
    world.folder("project/inner")
    world.home = world.base / home
    assert world.output("touch ~/mine; ls -A; ls -A ~") == "mine\n"
    assert (world.scratch / "home/mine").exists()


def test_home_and_project_reached_through_links(world):
    secret, tool = world.write("home/key"), world.write("home/.tool/run")
    world.folder("home/app")
    world.write("scratch/copy/code")
    (world.base / "alias").symlink_to("home")
    world.home, world.project = world.base / "alias", world.base / "alias/app"
    shown = [tool, world.home / ".tool/run", world.project / "code"]
    assert world.readable(secret, world.home / "key", *shown, read_paths=[world.home / ".tool"]) == shown


def test_a_hidden_path_is_hidden_by_every_name(world):
    tool, token = world.write("disk/cargo/run"), world.write("disk/cargo/token")
    link = world.home / ".cargo"
    link.symlink_to(tool.parent)
    fields = {"read_paths": [link], "hidden": [link / "token"]}
    assert world.readable(link / "run", link / "token", token, **fields) == [link / "run"]


def test_a_cache_beside_a_toolchain_in_a_linked_folder(world):
    (world.home / ".cargo").symlink_to(world.write("disk/cargo/bin/run").parents[1])
    cache = Share(world.base / "cache", "home/.cargo/registry")
    world.output("cd ~/.cargo; cp bin/run registry", read_paths=[world.home / ".cargo/bin"], caches=[cache])
    assert (cache.source / "run").exists()
    assert not (world.base / "disk/cargo/registry").exists()


def test_a_share_with_a_toolchain_inside_gives_way_to_the_jobs_own_folder(world):
    shown, share = [world.write("home/.cache/venv/run").parent], Share(world.folder("cache"), "home/.cache")
    (share.source / "venv").symlink_to(f"/oldroot{world.base}/made")
    before = read_tree(share.source)
    world.output("cd ~/.cache; cp venv/run fetched", read_paths=shown, caches=[share])
    assert world.output("cat ~/.cache/fetched", read_paths=shown, layers=[share]) == "secret\n"
    assert read_tree(share.source) == before
    assert not (world.base / "made").exists()


def test_setup_cannot_redirect_the_projects_mount_point(world):
    world.project, outside = world.folder("home/code/app"), world.folder("outside")
    world.output('cd; mv code moved; ln -s "/oldroot$1" code', outside)
    assert world.output("pwd") == f"{world.project}\n"
    assert read_tree(outside) == {}


def test_sockets_in_shown_folders_and_abstract_ones_are_out_of_reach(world):
    tools = world.folder("tools")
    with socket.socket(socket.AF_UNIX) as named, socket.socket(socket.AF_UNIX) as abstract:
        for server, name in ((named, f"{tools}/daemon one"), (abstract, f"\0{tools}")):
            server.bind(name)
            server.listen()
        names = f"{tools}/daemon one", f"@{tools}"
        assert world.python(CONNECT, *names, read_paths=[tools]).split() == ["refused", "refused"]
        assert world.python(CONNECT, *names, read_paths=[tools], network=True).split() == [
            "refused",
            "reached",
        ]


def test_no_capabilities_and_nothing_private_in_etc(world):
    private = [path for path in Path("/etc").iterdir() if not path.lstat().st_mode & stat.S_IROTH]
    if os.geteuid() != 0:
        private = [path for path in private if not os.access(path, os.R_OK)]
    script = 'grep CapEff /proc/self/status; for f; do find "$f" -type f -exec cat {} +; done 2>&- | wc -c'
    assert world.output(script, *private).split() == ["CapEff:", "0" * 16, "0"]


def test_what_is_not_world_readable_is_found_at_any_depth(tmp_path):
    modes = {"open/": 0o755, "open/a": 0o644, "open/b": 0o640, "shut/": 0o754, "shut/c": 0o600}
    for name, mode in modes.items():
        path = tmp_path / name
        (path.mkdir if name.endswith("/") else path.touch)()
        path.chmod(mode)
    (tmp_path / "link").symlink_to("shut")
    assert set(system.not_world_readable(str(tmp_path))) == {tmp_path / "open/b", tmp_path / "shut"}


def test_the_jobs_environment_does_not_act_on_bwrap(world, monkeypatch):
    wrap_bwrap(world, monkeypatch, f'env >{world.base}/seen; exec "$real" "$@"')
    assert world.output("echo $LD_LIBRARY_PATH", env={"LD_LIBRARY_PATH": "lib"}) == "lib\n"
    assert "LD_LIBRARY_PATH" not in (world.base / "seen").read_text()


def test_a_layer_is_an_overlay_exactly_where_one_mounts(world):
    layer = Share(world.write("cache/file").parent, "home/.npm")
    overlay = ["--overlay-src", layer.source, "--overlay", world.folder("up"), world.folder("work"), "/tmp"]
    world.hand_over()
    trial = ["bwrap", "--unshare-user", "--ro-bind", "/", "/", *overlay, "true"]
    mounts = subprocess.run(trial, capture_output=True, cwd="/", **world.account.switch).returncode == 0
    table = world.output('echo x >~/.npm/written; grep " $HOME/.npm " /proc/mounts', layers=[layer])
    assert ("upperdir=" in table and "userxattr" in table) == mounts
    assert "written" in {name for _, _, names in os.walk(world.scratch) for name in names}


def test_a_layer_is_a_copy_where_overlays_are_refused(world, monkeypatch):
    refuse = 'if grep -qa -e --overlay "/proc/self/fd/$2"; then echo "Unknown option" >&2; exit 1; fi'
    wrap_bwrap(world, monkeypatch, f'{refuse}; exec "$real" "$@"')
    layer = Share(world.write("cache/file", "old\n").parent, "home/.npm")
    assert world.output("cd ~/.npm; echo new >>file; cat file", layers=[layer]) == "old\nnew\n"
    assert (layer.source / "file").read_text() == "old\n"


def test_a_caller_killed_during_the_launch_leaves_nothing(world):
    token = f"token-{world.base.name}"

    def left():
        return [p for p in psutil.process_iter(["cmdline"]) if token in (p.info["cmdline"] or ())]

    for delay in (0, 0.002, 0.005):
        with world.start(world.job("sleep 60; :", token)) as caller:
            children = Path(f"/proc/{caller.pid}/task/{caller.pid}/children")
            need(children.exists(), "a kernel that lists children in /proc")
            while not children.read_text():
                assert caller.poll() is None
            time.sleep(delay)
            caller.kill()
    assert wait_for(lambda: not left())


def test_a_sandbox_that_forbids_another_is_named(world):
    need("--disable-userns" in subprocess.getoutput("bwrap --help"), "bubblewrap 0.8 or later")
    outer = ["bwrap", "--unshare-all", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    code = "from tm_sandbox import backends; print(backends.create('bubblewrap').probe())"
    env = os.environ | {"PYTHONPATH": world.account.libraries}
    command = [*outer, "--proc", "/proc", world.account.python, "-c", code]
    said = subprocess.check_output(command, env=env, cwd="/", text=True, **world.account.switch)
    assert "would not start" in said
    assert "already inside a sandbox" in said


def test_a_bwrap_that_exits_0_without_running_anything_is_no_pass(world, monkeypatch):
    wrap_bwrap(world, monkeypatch, "exit 0")
    assert isinstance(world.run("true").outcome, Unavailable)
    assert isinstance(world.backend.probe(), Unavailable)


def test_a_bwrap_in_the_working_folder_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "bwrap").touch(mode=0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".:")
    assert "not installed" in backends.create("bubblewrap").probe().reason
