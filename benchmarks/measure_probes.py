"""The searches on slow suites, against git bisect and a plain loop, and what a probe costs on many files.

Downloads packaging, zod with vitest, and Debian's regex-syntax crate. ONLY=pytest runs one part.
"""

import json
import os
import re
import shutil
import statistics
import subprocess

from bench import TM, Workspace, report, seconds
from published import Shelf

STEPS = 30
BREAK_AT = 3


def pytest_project(shelf):
    project = shelf.project("pytest", "packaging==24.2")
    setup = "$TM_UV python3 -m venv .venv && $TM_UV .venv/bin/pip install pytest==8.3.5 pretend==1.0.9"
    damage = "src/packaging/utils.py", "version = Version(version_part)", "version = Version(name_part)"
    return project, setup, "PYTHONPATH=src .venv/bin/python -m pytest -q", "src/packaging/*.py", "#", damage


def vitest_project(shelf):
    """Keep the TypeScript source, with the tests that need nothing but vitest."""
    project = shelf.project("vitest", "zod@3.25.76")
    for folder in ("v3", "v4", "v4-mini", "src/v3/benchmarks"):
        shutil.rmtree(project.root / folder)
    for path in project.root.glob("src/**/*.test.ts"):
        if re.search(r'from "(?!\.|zod|vitest|node:)', path.read_text()):
            path.unlink()
    manifest = {"type": "module", "devDependencies": {"vitest": "3.2.7"}}
    (project.root / "package.json").write_text(json.dumps(manifest))
    alias = "[{find: /^zod\\//, replacement: `${process.cwd()}/src/`}]"
    (project.root / "vitest.config.js").write_text(f"export default {{resolve: {{alias: {alias}}}}}")
    damage = "src/v3/types.ts", "(valInt % stepInt)", "(valInt % (stepInt + 1))"
    return project, "npm install --no-audit --no-fund", "npx vitest run", "src/v3/*.ts", "//", damage


def cargo_project(shelf):
    project = shelf.project("cargo", "librust-regex-syntax-dev")
    damage = "src/lib.rs", "| '&' | '-' | '~' => true", "| '&' | '-' => true"
    return project, "", "cargo test --offline", "src/*.rs", "//", damage


def measure(base):
    shelf, only = Shelf(base), os.environ.get("ONLY", "").split()
    for name, prepare in {"pytest": pytest_project, "vitest": vitest_project, "cargo": cargo_project}.items():
        if not only or name in only:
            searches(name, *prepare(shelf))
    if not only or "files" in only:
        small, large = (probe_seconds(base, files) for files in (200, 100_000))
        report("a probe on 100,000 files, above one on 200", large - small, "s", at_most=1)


def searches(name, project, setup, command, sources, comment, damage):
    (project.root / ".gitignore").write_text(
        ".venv\nnode_modules\ntarget\n__pycache__\n*.lock\n*-lock.json\n"
    )
    project.configure(setup=setup, command=command).run("git", "init", "-q")
    project.commit().tm("init", "--yes")
    project.tm("verify", "--command", "true")  # Fills the download cache, and leaves no result to reuse.
    from_scratch = seconds(lambda: project.tm("verify"))
    files = sorted(project.root.glob(sources))
    for step in range(1, STEPS + 1):
        path = project.root / damage[0] if step == BREAK_AT else files[step % len(files)]
        text = path.read_text().replace(*damage[1:]) if step == BREAK_AT else path.read_text()
        path.write_text(f"{text}{comment} Step {step}.\n")
        project.commit().tm("save")

    checkout = project.base / "checkout"
    project.run("git", "clone", "-q", ".", checkout)
    one_round = seconds(
        lambda: project.run("bash", "-c", f"{setup or 'true'} && {command}", cwd=checkout, check=False)
    )
    project.run("git", "bisect", "start", "HEAD", f"HEAD~{STEPS}", cwd=checkout)
    by_git = seconds(
        lambda: project.run("git", "bisect", "run", "bash", "-c", f"{command} || exit 1", cwd=checkout)
    )

    home = project.base / "tm-home"
    project.run("cp", "-a", home, project.base / "before")

    def timed(search, is_right):
        """Run a search in a store that has seen the good end pass, and nothing else."""
        project.run("sh", "-c", 'rm -rf "$0" && cp -a "$1" "$0"', home, project.base / "before")
        answers = []
        took = seconds(lambda: answers.append(project.tm(search)))
        assert is_right(answers[0]), answers
        return took

    took = timed("bisect", lambda found: found["first_bad"] == f"sp-{BREAK_AT + 1}")
    detail = f"({took:.0f} s; git bisect run: {by_git:.0f} s; one run from scratch: {from_scratch:.0f} s)"
    if name == "cargo":
        report(f"{name}: bisect", took / from_scratch, "runs from scratch", at_most=3, detail=detail)
    else:
        report(f"{name}: bisect", took / by_git, "of git bisect run", at_most=0.5, detail=detail)
    took = timed("rescue", lambda found: [hunk["path"] for hunk in found["reverted"]] == [damage[0]])
    report(f"{name}: rescue", took / from_scratch, "runs from scratch", at_most=3, detail=f"({took:.0f} s)")
    took = timed("find-good", lambda found: found["found"] == f"sp-{BREAK_AT}")
    one_round = min(one_round, from_scratch)  # The loop may install as quickly as tm does.
    loop = one_round * (STEPS - BREAK_AT + 2)
    detail = f"({took:.0f} s; the loop: {STEPS - BREAK_AT + 2} rounds of {one_round:.0f} s)"
    report(f"{name}: find-good", took / loop, "of the loop", at_most=0.1, detail=detail)


def probe_seconds(base, files):
    """Give the median time of a bisect's warm probes, as it reports them."""
    project = Workspace(base, f"files-{files}").fill(files)
    tests = "def test_value(self): assert 'edit = 5' not in open('p0/m0/f0.py').read()"
    tests += "\n    def test_slow(self): time.sleep(3)"
    (project.root / "test_it.py").write_text(
        f"import time, unittest\nclass T(unittest.TestCase):\n    {tests}\n"
    )
    project.init(command="python3 -m unittest test_it")
    for _ in range(12):
        project.edit()
        project.tm("save")
    argv = TM, "bisect", "--good", "1"
    shown = subprocess.run(
        argv, cwd=project.root, env=project.env, capture_output=True, text=True, check=True
    )
    guiding = shown.stderr.partition("Most likely")[0]
    report(f"peak memory of a rescue on {files:,} files", project.peak_megabytes("rescue"), "MB", at_most=200)
    return statistics.median(map(float, re.findall(r"([\d.]+) s .*\[probe\]", guiding)))
