"""`$TM_UV` in a real sandbox, with the real uv and pip, against an index in a local folder."""

import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("sandbox")
SETUP = "$TM_UV python3 -m venv .venv && $TM_UV .venv/bin/pip install -r requirements.txt"
SHOW = (
    "cat .venv/lib/*/site-packages/tool-*/INSTALLER; echo; ls .venv/lib/*/site-packages/__pycache__; "
    ".venv/bin/python -c 'import pip, tool; print(\"tool is\", tool.VERSION)'"
)
SPOIL = "cd .venv/lib/*/site-packages && cp tool.py sound && echo VERSION = 0 >> tool.py && mv sound tool.py"
"""Writes to the file that was installed, which would reach the cache through a link."""


def publish(index, version):
    folder = index / "tool"
    folder.mkdir(parents=True, exist_ok=True)
    info = f"tool-{version}.dist-info"
    files = {
        "tool.py": f"VERSION = {version}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: tool\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"tool-{version}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    links = "".join(f'<a href="{file.name}">{file.name}</a>' for file in folder.glob("*.whl"))
    (folder / "index.html").write_text(f"<!DOCTYPE html>{links}")
    return index.as_uri()


def pip_conf(project, text):
    (project.home / ".config/pip").mkdir(parents=True, exist_ok=True)
    (project.home / ".config/pip/pip.conf").write_text(text)


def log_of(project, **options):
    run = project.json("verify", **options)
    log = Path(run["log"]).read_text()
    assert run["verdict"] == "PASS", log
    return log


def test_uv_installs_what_pip_would_and_no_run_spoils_the_next(project):
    first, second = publish(project.base / "first", 1), publish(project.base / "second", 2)
    publish(project.base / "second", 3)
    (held := project.base / "held.txt").write_text("tool<3\n")
    pip_conf(project, f"[global]\nindex-url = {first}\n[install]\nconstraint = {held}\n")
    project.write("requirements.txt", "tool\n")
    project.write("uv.toml", "no-index = true\n")
    project.init(SHOW, setup=f"{SETUP} && {SPOIL}")
    for _ in range(2):  # The second has uv's cache and the bytecode's.
        project.write("requirements.txt", project.read("requirements.txt") + "\n")
        log = log_of(project, env={"PIP_EXTRA_INDEX_URL": second})
        assert "\nuv\n" in log and "tool.cpython" in log and "tool is 2" in log
        assert "without uv" not in log


def test_pip_does_the_work_where_uv_lacks_a_setting(project):
    index = publish(project.base / "index", 1)
    pip_conf(project, f"[global]\nindex-url = {index}\nextra-index-url = {index}\nprefer-binary = yes\n")
    project.write("requirements.txt", "tool\n")
    project.init(SHOW, setup=SETUP)
    log = log_of(project)
    assert "pip's setting prefer-binary" in log and "\npip\n" in log and "tool is 1" in log


def test_a_search_reuses_the_setup(project):
    index = publish(project.base / "index", 1)
    pip_conf(project, f"[global]\nindex-url = {index}\nextra-index-url = {index}\n")
    project.write("requirements.txt", "tool\n")
    project.write("app.py", "import tool")
    project.init(".venv/bin/python app.py", setup=SETUP)
    project.steps({}, {"app.py": "import tool; 1 / 0"}, {"app.py": "import tool; 2 / 0"})
    said = project.tm("find-good", "--verbose", "-j1", code=0).err
    assert " is reused" in said and "setup read" not in said


def test_a_check_that_calls_uv_gets_the_users_own_or_else_that_of_tm(project):
    project.init("uv --version")
    assert "\nuv 0." in log_of(project)
    (own := project.base / "bin/uv").parent.mkdir()
    own.write_text("#!/bin/sh\necho my own\n")
    own.chmod(0o755)
    assert "my own" in log_of(project, env={"PATH": f"{own.parent}:{project.env['PATH']}"})
