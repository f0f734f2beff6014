"""What the benchmarks share: scratch projects, side-by-side timing, and reporting against a target."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

TM = os.environ.get("TM") or str(Path(sys.executable).with_name("tm"))
missed = []


class Workspace:
    """A project with a TM_HOME of its own."""

    def __init__(self, base, name):
        self.base = Path(base, name)
        self.root = self.base / "project"
        self.root.mkdir(parents=True)
        self.env = {**os.environ, "TM_HOME": str(self.base / "tm-home")}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self._edits = 0

    def run(self, *argv, check=True, stdin=None, cwd=None):
        done = subprocess.run(
            list(map(str, argv)),
            cwd=cwd or self.root,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def tm(self, *args, check=True):
        return json.loads(self.run(TM, *args, "--json", check=check))

    def fill(self, files):
        """Small distinct files, a hundred to a folder, two levels deep, committed to git."""
        for number in range(files):
            path = self.root / f"p{number // 3000}" / f"m{number // 100}" / f"f{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"value_{number}_{line} = {line}\n" for line in range(20)))
        self.run("git", "init", "-q")
        return self.commit()

    def commit(self):
        self.run("git", "add", "-A")
        identity = "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"
        self.run("git", *identity, "commit", "-qm", "start")
        return self

    def configure(self, **verify):
        settings = {"version": 1, "verify": {"command": "true", "network": "deny", **verify}}
        (self.root / "timemachine.yml").write_text(json.dumps(settings))
        return self

    def init(self, **verify):
        self.configure(**verify).tm("init", "--yes")
        return self

    def edit(self):
        self._edits += 1
        with open(self.root / "p0/m0/f0.py", "a") as file:
            file.write(f"edit = {self._edits}\n")

    def git_snapshot(self):
        """The yardstick for saves: `git add -A && git write-tree` on a separate git directory."""
        git = "git", f"--git-dir={self.base / 'yardstick.git'}", f"--work-tree={self.root}"
        if not (self.base / "yardstick.git").exists():
            self.run("git", "init", "-q", "--bare", self.base / "yardstick.git")
        self.run(*git, "add", "-A")
        self.run(*git, "write-tree")

    def peak_megabytes(self, *args, stdin=""):
        """The largest resident size of tm or any program it starts. Measured from a small process."""
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = int(self.run(sys.executable, "-c", measure, TM, *args, stdin=stdin))
        return peak / (2**20 if sys.platform == "darwin" else 2**10)


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def side_by_side(rounds, *contestants):
    """Median seconds of each, taking turns. A pair is (untimed preparation, action)."""
    times = [[] for _ in contestants]
    for _ in range(rounds + 1):
        for contestant, samples in zip(contestants, times, strict=True):
            prepare, action = contestant if isinstance(contestant, tuple) else (lambda: None, contestant)
            prepare()
            samples.append(seconds(action))
    return [statistics.median(samples[1:]) for samples in times]


def report(what, value, unit, *, at_most=None, at_least=None, detail=""):
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    target = f"at most {at_most:.3g}" if at_most is not None else f"at least {at_least}" if at_least else ""
    verdict = f"[{target}: {'met' if met else 'MISSED'}]" if target else ""
    print(f"{what}: {value:.3g} {unit} {verdict} {detail}".rstrip(), flush=True)
    if not met:
        missed.append(what)
