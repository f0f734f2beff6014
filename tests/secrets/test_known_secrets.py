"""A value that was once in a config file is recognised for good, and a harmless one is left alone."""

import hmac
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent import Claude
from support import Project
from tm.model.errors import ConfigError
from tm.secrets import config_files, plain
from tm.secrets.finder import Finder, rows_for
from tm.secrets.outgoing import Level, Policy
from tm.secrets.redaction import SECRET
from tm.store import fingerprints, state

OLD, NEW = "Zq8dummyOld7Kx2Vb9Lm4", "Nw3dummyNew5Hj8Pq1Rt6"
KEY = bytes(range(32))


def policy(opened, level):
    return Policy(opened.root, opened.store, opened.settings, level)


def push(project, *args, code):
    return project.tm("push", *args, "--yes", "--file", "../out.bundle", code=code).text


def test_a_rotated_secret_is_in_no_export_and_stops_a_push(project):
    project.write(".env", f"PAYMENTS={OLD}\n")
    project.init("true")
    claude = Claude(project)
    claude.prompt("Debug the payment call")
    claude.shell('. ./.env; echo "client = Client(\\"$PAYMENTS\\")" > try.py')
    claude.shell("rm try.py")
    project.steps({".env": f"PAYMENTS={NEW}\n"}, {".env": None})
    claude.prompt(f"Was it {OLD} or {NEW}?")
    project.save(f"tried {NEW}")
    for kind in ("markdown", "html", "json", "text"):
        export = project.tm("export", "--format", kind, code=0).out
        assert "Client(" in export
        assert "dummy" not in export
    assert "try.py (in sp-2) with the value of PAYMENTS" in push(project, code=4)
    assert NEW.encode() not in project.stored_bytes()


FORMS = {
    "spaces": 'API_KEY = "{}" # prod\n',
    "backticks": "A=`{}`\n",
    "colon": "A=1\nB: {}\n",
    "inline comment": "A={}#a comment\n",
    "commented out": "A=1\n# B={}\n",
    "repeated": "A={}\nA=second\n",
    "semicolon": "export A={};\n",
    "two on a line": "A=1 B={}\n",
    "powershell": '$env:A = "{}"\r\n',
    "several lines": "A=`first line\n{}\nlast`\n",
    "escaped lines": 'A="first line\\n{}"\n',
    "unclosed quote": 'A="open\nB={}\nC="x"\n',
    "unreadable": "A=1\n!! {} !!\n",
    "webhook": "SLACK_URL=https://h.example.com/x/{}\n",
    "password in a URL": "DATABASE_URL=postgres://app:{}@localhost/app\n",
    "query": "FEED=https://h.example.com/?a=1&token={}\n",
    "connection string": "STORAGE=Server=db;Password={};Pool=1\n",
    "json": 'CREDS={{"nested": [{{"key":"{}"}}]}}\n',
}


@pytest.mark.parametrize("secret", [OLD, "plain-dummy-1001"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_a_secret_is_learnt_from_every_form_of_dotenv(project, secret, encoding):
    project.configure()
    secrets = {name: f"{secret}{number:02}" for number, name in enumerate(FORMS)}
    files = {f".env.f{n}": "# café\n" + FORMS[name].format(secrets[name]) for n, name in enumerate(FORMS)}
    project.steps({path: text.encode(encoding) for path, text in files.items()}, dict.fromkeys(files))
    with project.opened() as opened:
        exact, stored = policy(opened, Level.EXACT), policy(opened, Level.STORED)
        assert [name for name, value in secrets.items() if not exact.refuses_text(f"x{value}x")] == []
        assert {stored.text(f'f("{value}")') for value in secrets.values()} == {'f("[redacted]")'}
    assert secret.encode() not in project.stored_bytes()


def test_a_latin_1_value_is_recognised_however_it_is_printed(project):
    project.configure()
    project.steps({".env": "DB_PASSWORD=pässwörd99\n".encode("latin-1")})
    with project.opened() as opened:
        assert policy(opened, Level.STORED).text("pässwörd99 p\ufffdssw\ufffdrd99") == "[redacted] [redacted]"


@pytest.mark.parametrize("form", [form for name, form in FORMS.items() if name != "commented out"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_a_change_to_any_value_changes_the_fingerprints(form, encoding):
    one, other = (config_files.summarise(form.format(v).encode(encoding), KEY, ()) for v in ("aé", "aè"))
    assert one != other


def test_an_ordinary_file_has_the_fingerprints_of_format_1():
    data = b'# note\n\nexport A=1 # why\nB="two\nC=lines"\n# OLD=x\nEMPTY=\n'
    pairs = {"A": "1", "B": "two\nC=lines", "EMPTY": ""}
    expected = {k: hmac.new(KEY, f"{k}={v}".encode(), "sha256").hexdigest()[:16] for k, v in pairs.items()}
    assert config_files.summarise(data, KEY, ()) == (expected, {})


def test_a_key_that_is_commented_out_or_emptied_has_no_value():
    prints, _ = config_files.summarise(b"A=1\n# B=2\nC=3\nC=\nD: 4\n", KEY, ())
    assert sorted(config_files.keys_with_values(prints, KEY)) == ["A", "D"]


HARMLESS = """\
PORT=3000
HOST=localhost
NODE_ENV=development
NEXTAUTH_URL=http://localhost:3000
API=https://api.example.com/v1
CORS=http://localhost:3000,http://localhost:5173
APP_NAME="Corner Shop Online"
SERVICE=corner-shop-2000
LLM_MODEL=claude-3-5-sonnet-20241022
MAX_TOKENS=4096
EMBEDDING=text-embedding-3-small
DOCKER_IMAGE=postgres:16-alpine
BASE=python:3.12-slim
NEXT_PUBLIC_GA_ID=G-1A2B3C4D5E
ENTRY=src/server/main.py
CONTACT=help@example.com
DATABASE_URL=postgres://postgres:postgres@localhost:5432/app
STRIPE_KEY=your-key-here
JWT_SECRET=dev-only-secret-1
"""


def test_harmless_values_neither_stop_a_push_nor_are_redacted(tmp_path):
    project = Project(tmp_path, "corner-shop-2000")
    project.write(".env.example", "JWT_SECRET=dev-only-secret-1\n")
    project.configure()
    project.commit()
    values = "\n".join(line.partition("=")[2] for line in HARMLESS.splitlines())
    project.steps({".env": HARMLESS, "README.md": values})
    push(project, code=0)
    with project.opened() as opened:
        shown = policy(opened, Level.SHOWN).text(values)
    assert shown == values.replace(":postgres@", ":[redacted]@")  # That is by its shape alone.


@pytest.mark.parametrize(("secret", "seen_first"), [(OLD, False), ("made-up-secret-55", True)])
def test_a_real_secret_copied_into_a_committed_template_stops_a_push(project, secret, seen_first):
    project.configure()
    project.write(".gitignore", ".env\n")
    project.write(".env", f"API_KEY={secret}\n")
    if seen_first:
        project.save()
    project.write(".env.example", f"# for example {secret}\nAPI_KEY='{secret}'\n")
    project.commit()
    project.steps({".env": f"API_KEY={secret}\nPORT=1\n", "app.py": f"f({secret!r})"})
    assert "app.py" in push(project, code=4)


def test_a_secret_that_only_format_1_saw_is_recognised(project):
    project.write(".env", f"PAYMENTS={OLD}\nURL=http://localhost:3000\n")
    project.write("try.py", f'Client("{OLD}")')
    project.write("README.md", "http://localhost:3000")
    project.init("true")
    project.write(".env", f"PAYMENTS={NEW}\n")
    with closing(sqlite3.connect(project.store / "tm.db")) as db, db:  # Leave what format 1 would have.
        db.execute("DELETE FROM state WHERE name IN ('secret_fingerprints', 'secret_stamps')")
    with project.opened() as opened:
        state.FORMAT_1_UNTIL.put(opened.store, 1)
        assert policy(opened, Level.SHOWN).text(f"https://h/{OLD}?a=1") == "https://h/[redacted]?a=1"
    refusal = push(project, code=4)
    assert "try.py" in refusal
    assert "README" not in refusal


def test_one_store_can_consult_or_copy_what_another_knows(project):
    tree, moved = Project(project.base, "tree"), Project(project.base, "moved")
    for each in (project, tree, moved):
        each.configure()
        each.save()
    with tree.opened() as linked:
        fingerprints.consult(linked.store, str(project.root))
        project.steps({".env": f"A={OLD}\n"})
        assert policy(linked, Level.EXACT).refuses_text(OLD)
    moved.steps({".env": f"A={NEW}\n"}, {".env": None})
    with project.opened() as source, moved.opened() as target:
        with target.store.db.transaction():
            fingerprints.copy(source.store, target.store)
        assert policy(target, Level.STORED).text(f"{OLD} {NEW}") == "[redacted] [redacted]"


@pytest.mark.usefixtures("sandbox")
def test_a_plain_value_that_becomes_a_credential_is_withheld_and_the_user_told_why(project):
    project.write(".env", "DATABASE_URL=sqlite:///app.db\nMODE=email-jobs-2024\n")
    project.init('test -n "$DATABASE_URL"', config={"plain": ["DATABASE_URL", "MODE"]})
    project.tm("verify", code=0)
    project.write(".env", "DATABASE_URL=postgresql://app:made-up-pw-91827@127.0.0.1/app\n")
    said = project.tm("verify", code=1).text
    assert "DATABASE_URL" in said
    assert "looks like a credential" in said
    push(project, code=0)
    assert b"made-up-pw" not in project.stored_bytes()
    with pytest.raises(ConfigError, match=r"DATABASE_URL \(in \.env\)"):
        plain.refuse_credentials(str(project.root), [".env"], ("DATABASE_URL", "MODE"))


def test_an_old_save_point_with_a_credential_among_its_plain_values_is_not_pushed(project, monkeypatch):
    project.init("true", config={"plain": ["SECRET_KEY"]})
    monkeypatch.setattr("tm.secrets.values.without_credentials", dict)  # As format 1 saved it.
    monkeypatch.setattr("tm.secrets.known_secrets.learn", lambda *_: None)
    project.steps({".env": "SECRET_KEY=made-up-secret-5566778899\n"}, {".env": None})
    assert "the plain value of SECRET_KEY (in sp-2)" in push(project, code=4)


@pytest.mark.usefixtures("sandbox")
def test_no_hint_suggests_making_a_credential_plain(project):
    project.write(".env", f"PORT=1\nDATABASE_URL=postgres://app:made-up-pw-91827@db/app\nLIVE={OLD}\n")
    project.init("false")
    hint = project.json("verify", code=1)["next"]
    assert "the keys PORT of .env (config.plain)" in hint
    assert "the secrets DATABASE_URL, LIVE of .env" in hint


@pytest.mark.parametrize("config", [None, {"files": [".env*"]}])
def test_flaskenv_is_a_config_file(project, config):
    project.write(".flaskenv", f"SECRET_KEY={OLD}\n")
    project.init("true", config=config)
    assert project.json("show", "latest")["config"] == {".flaskenv": ["SECRET_KEY"]}
    assert OLD.encode() not in project.stored_bytes()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("a1-é", min_size=4, max_size=12), max_size=4), st.data())
def test_the_finder_agrees_with_a_plain_search(secrets, data):
    secrets = [secret for secret in secrets if not secret.isalpha()]
    text = "".join(data.draw(st.lists(st.sampled_from([*secrets, *"a1-é"]), max_size=20)))
    finder = Finder(KEY, [row for _, row in rows_for(KEY, [(secret, SECRET, "A") for secret in secrets])])
    expected = {(at, at + len(s)) for s in secrets for at in range(len(text)) if text.startswith(s, at)}
    assert set(finder.spans(text)) == expected
