import pytest

from tm.model.patch import FilePatch
from tm.model.settings import Settings
from tm.secrets.outgoing import NOT_SHOWN, Level, Policy
from tm.store.home import Home
from tm.store.store import create_store


@pytest.fixture
def policy(tmp_path):
    (root := tmp_path / "project").mkdir()
    environ = {"HOME": str(tmp_path), "TM_HOME": str(tmp_path / "tm"), "GH_PAT": "decoy-value-1234"}
    store = create_store(str(root), Home(environ))
    yield lambda level: Policy(str(root), store, Settings(), level)
    store.close()


def patch(path, line, former=None):
    header = f"diff --git a/{former or path} b/{path}\nindex 1..2\n"
    return FilePatch(path, "modified", former or path, header, f"@@ -0,0 +1 @@\n+{line}\n")


@pytest.mark.parametrize(
    ("text", "redacted_at"),
    [
        ("uses decoy-value-1234", set(Level)),
        ("ghp" + "_" + "a1" * 18, set(Level)),
        ('password = "in-a-test"', {Level.STORED, Level.SHOWN}),
        ("+" + "Zm9v" * 16 + "\n", {Level.SHOWN}),
        ("+" + "Zm9v" * 16 + "\r\n", {Level.SHOWN}),
        ("total = 1", set()),
    ],
)
def test_each_level_redacts_what_it_promises(policy, text, redacted_at):
    assert {level for level in Level if policy(level).text(text) != text} == redacted_at


@pytest.mark.parametrize(
    "secret",
    [
        patch("café/secrets.yml", "a: decoy"),
        patch("notes.txt", "a: decoy", former="secrets.yml"),
        patch(".npmrc", "_authToken=decoy"),
    ],
)
def test_a_patch_names_a_secret_file_without_its_contents(policy, secret):
    code = patch("cart.py", "total = 1")
    shown = policy(Level.EXACT).without_secret_files([secret, code])
    assert shown == f"{secret.header.splitlines()[0]}\n{NOT_SHOWN}\n{code.text}"


def test_a_config_file_may_leave_whole_only_without_secrets(policy):
    assert not policy(Level.EXACT).refuses_file(".env.test", b"PORT=3000\n")
    assert policy(Level.EXACT).refuses_file(".env.test", b"PGPASS=decoy\n")
