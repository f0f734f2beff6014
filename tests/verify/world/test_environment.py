import os
import shutil
import subprocess
import sys

import pytest

from support import need
from tm.stacks.profiles import caches
from tm.verify.world.environment import clean_environment
from tm_sandbox.protocol import Places


@pytest.fixture
def clean(project):
    places = Places(project.base / "copy", project.base / "run-home", project.base / "tmp")

    def cleaned(variables, host_toolchains=True, credentials=False):
        return clean_environment(
            {"HOME": str(project.home), "PATH": "/usr/bin"} | variables,
            project=project.root,
            places=places,
            host_toolchains=host_toolchains,
            credentials=credentials,
        )

    return cleaned


def test_only_the_allow_list_passes(clean, project):
    passed = {"LANG": "C.UTF-8", "no_proxy": "localhost", "npm_config_registry": "https://example.com/"}
    refused = [
        "AWS_SECRET_ACCESS_KEY",
        "DATABASE_URL",
        "SSH_AUTH_SOCK",
        "PYTHONPATH",
        "NODE_PATH",
        "VIRTUAL_ENV",
    ]
    refused += [
        "CONDA_PREFIX",
        "UV_PROJECT_ENVIRONMENT",
        "PIP_TARGET",
        "npm_config_prefix",
        "CARGO_TARGET_DIR",
    ]
    refused += ["NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "GOMODCACHE", "CARGO_HOME", "CI", "TMPDIR"]
    assert clean(passed | dict.fromkeys(refused, str(project.home))) == clean({}) | passed


def test_nothing_leads_into_the_live_project(clean, project):
    project.write("jdk/release")
    (project.base / "alias").symlink_to(project.root)
    variables = {
        "PATH": f"{project.root}/.venv/bin:{project.base}/alias/bin::bin:/usr/bin",
        "JAVA_HOME": f"{project.base}/alias/jdk",
        "PIP_FIND_LINKS": f"https://example.com {project.root.as_uri()}/wheels",
        "RUSTFLAGS": f"-L{project.root}/lib",
    }
    assert clean(variables) == clean({})


def test_version_managers_find_their_roots_from_another_home(clean, project):
    (project.home / ".rustup").mkdir()
    found = clean({})
    assert (found["RUSTUP_HOME"], found["HOME"]) == (f"{project.home}/.rustup", f"{project.base}/run-home")


def test_a_container_gets_no_host_paths(clean, project):
    (project.home / ".pyenv").mkdir()
    variables = {"SSL_CERT_FILE": "/a.pem", "PYENV_VERSION": "3", "PIP_INDEX_URL": "https://example.com/a"}
    found = clean(variables, host_toolchains=False)
    assert found.keys() & {*variables, "PATH", "PYENV_ROOT"} == {"PIP_INDEX_URL"}


def test_credentials_pass_only_when_allowed(clean, project):
    (project.home / ".npmrc").write_text("//example.com/:_authToken=${WORK}\n")
    variables = {
        "WORK": "decoy-1",
        "NPM_TOKEN": "decoy-2",
        "UV_INDEX_WORK_PASSWORD": "decoy-3",
        "PIP_INDEX_URL": "https://me:decoy@4@example.com/simple",
        "https_proxy": "me:decoy-5@example.com:3128",
        "GOPROXY": "https://decoy-6:@example.com,https://decoy-7@example.org",
        "GRADLE_OPTS": "-Xmx1g -Dhttp.proxyPassword=decoy-8",
    }
    stripped = clean(variables)
    assert "decoy" not in str(stripped.values()).replace(str(project.base), "")
    assert stripped["PIP_INDEX_URL"] == "https://example.com/simple"
    assert stripped["https_proxy"] == "example.com:3128"
    assert variables.items() <= clean(variables, credentials=True).items()


@pytest.mark.parametrize(
    ("argv", "below"),
    [(["npm", "config", "get", "cache"], "/_cacache"), ([sys.executable, "-m", "pip", "cache", "dir"], "")],
)
def test_real_tools_put_their_caches_where_tm_keeps_them(clean, project, argv, below):
    need(shutil.which(argv[0]), f"{argv[0]} is not installed")
    env = clean(
        {"PATH": os.environ["PATH"], "npm_config_cache": "/elsewhere", "XDG_CACHE_HOME": "/elsewhere"}
    )
    folder = subprocess.run(argv, env=env, cwd=project.root, capture_output=True, text=True).stdout.strip()
    assert folder + below in [f"{env['HOME']}/{cache.path}" for cache in caches()]
