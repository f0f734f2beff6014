"""The toolchains here are folders with the real layouts and no real programs in them."""

import subprocess
import sys

import pytest

from tm.verify.world.toolchains import fingerprint, live_source, read_paths

SITE = "lib/python3.11/site-packages"


def make(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def environ(project, *path, **variables):
    return {"HOME": str(project.home), "PATH": ":".join(map(str, [*path, "/usr/bin"])), **variables}


def shown(files, project, *path, **variables):
    roots = read_paths(project.root, environ(project, *path, **variables))
    return [file for file in files if any(file.is_relative_to(root) for root in roots)]


def test_toolchains_are_shown_and_their_neighbours_are_not(project):
    home = project.home
    tools = [".pyenv/versions/3/bin/python", ".nvm/nvm.sh", ".rustup/settings.toml", ".cargo/bin/cargo"]
    tools += [".local/share/uv/python/a", ".local/share/mise/installs/a", ".local/bin/a"]
    others = [
        ".cargo/credentials.toml",
        ".local/share/uv/credentials/a",
        ".local/share/notes",
        "lib/a",
        ".ssh/id",
    ]
    files = [make(home / name) for name in [*tools, "bin/a", *others]]
    assert shown(files, project, home / ".local/bin", home / "bin") == files[: -len(others)]


@pytest.mark.parametrize(
    "folder", ["home", ".", "home/.ssh", "home/.cargo", "home/.config", "shop/bin", "alias"]
)
def test_no_variable_exposes_home_credentials_or_the_project(project, folder):
    names = ["home/.ssh/id", "home/.cargo/credentials.toml", "home/.config/a", "home/diary", "shop/bin/a"]
    files = [make(project.base / name) for name in names]
    named = link(project.base / "alias", project.home).parent / folder
    assert shown(files, project, named, PYENV_ROOT=str(named), SSL_CERT_DIR=str(named)) == []


def test_version_files_above_the_project_are_shown(project):
    files = [make(project.base / name) for name in [".tool-versions", ".python-version", ".env"]]
    assert shown(files, project) == files[:2]


def test_a_linked_root_is_shown_under_both_names(project):
    real = make(project.base / "disk/pyenv/version")
    files = [real, link(project.home / ".pyenv", real.parent) / "version"]
    assert shown(files, project) == files


def test_a_linked_program_brings_its_environment_and_base_python(project):
    base = make(project.base / "python/lib/os.py")
    make(project.base / "python/bin/python")
    make(project.base / "tool/pyvenv.cfg", f"home = {project.base}/python/bin\n")
    program = link(project.home / "bin/tool", make(project.base / "tool/bin/tool"))
    files = [base, make(project.base / "tool" / SITE / "a.py")]
    link(project.home / "bin/loop", "loop")
    assert shown(files, project, program.parent) == files


def test_certificates_and_local_registries_are_shown(project):
    files = [make(project.base / name) for name in ["a.pem", "b.pem", "simple/a", "client.pem"]]
    settings = (
        f"[global]\ncert = {files[1]}\nindex-url = {files[2].parent.as_uri()}\nclient-cert = {files[3]}"
    )
    make(project.home / ".config/pip/pip.conf", settings)
    assert shown(files, project, NODE_EXTRA_CA_CERTS=str(files[0])) == files[:3]


def test_the_fingerprint_follows_the_toolchain_and_nothing_else(project):
    shim = make(project.home / ".pyenv/shims/python", "shim")
    make(project.base / "env/pyvenv.cfg")
    outside = make(project.base / "env/bin/pytest").parent
    given = environ(project, shim.parent, outside)
    seen = [fingerprint(project.root, given)]

    make(shim, "shim")
    make(project.base / "env" / SITE / "__pycache__/a.pyc")
    own = make(project.root / ".venv/bin/python").parent
    assert fingerprint(project.root, given | {"PATH": f"{own}:{given['PATH']}", "TERM": "dumb"}) == seen[0]

    changed = [".pyenv/version", ".pyenv/versions/3.13/bin/python", ".rustup/toolchains/stable/bin/rustc"]
    changed += [".pyenv/shims/node", "../.python-version", f"../env/{SITE}/a-2.dist-info/RECORD"]
    for name in changed:
        make(project.home / name, "new")
        seen.append(fingerprint(project.root, given))
    seen.append(fingerprint(project.root, given | {"PYENV_VERSION": "3.12"}))
    assert len(set(seen)) == len(seen)


@pytest.fixture
def editable(project):
    """A real environment outside the project, which imports the live source."""
    folder = project.base / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    project.write("src/shop.py")
    make(next(folder.glob("lib/*/site-packages")) / "shop.pth", f"{project.root}/src\n")
    subprocess.run([folder / "bin/python", "-c", "import shop"], check=True)
    return environ(project, folder / "bin")


def test_an_editable_install_matters_unless_the_check_has_its_own_environment(project, editable):
    reaching = ["pytest", "make test", ".venv/bin/ruff check && pytest", "uv run --active pytest"]
    own = [
        ".venv/bin/pytest",
        "CI=1 uv run pytest",
        ". .venv/bin/activate && pytest",
        "cd a; poetry run pytest",
    ]
    assert [command for command in reaching + own if live_source(project.root, editable, command)] == reaching
    assert "shop.pth" in live_source(project.root, editable, "pytest")
    assert live_source(project.base / "sho", editable, "pytest") is None


def test_an_import_hook_behind_shims_is_found(project):
    origin = f'{{"dir_info": {{"editable": true}}, "url": "{project.root.as_uri()}"}}'
    make(project.home / ".pyenv/versions/3" / SITE / "shop-1.dist-info/direct_url.json", origin)
    assert "shop-1" in live_source(project.root, environ(project, project.home / ".pyenv/shims"), "pytest")
    assert live_source(project.root, environ(project), "pytest") is None


def test_a_link_on_path_and_an_absolute_path_are_found(project):
    program = link(project.home / "bin/shop", project.write("cli.js"))
    assert str(program) in live_source(project.root, environ(project, program.parent), "npm test")
    assert str(project.root) in live_source(project.root, environ(project), f"uv run {project.root}/a.py")
    assert live_source(project.root, environ(project), f"ls {project.root}-old /a{project.root}") is None
