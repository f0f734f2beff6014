import json
import shutil

import imageio_ffmpeg
import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

from agent import Claude, settle
from support import Project, need
from tm.export import video
from tm.operations.sharing.replay import replay

PROMPT = "Fix </script><img src=//example.com/x onerror=alert(1)> ``` [a](b) @you \x1b[2J"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQplanted07xxxxx"
SECRETS = (
    "connect('planted01-from-dotenv')",
    "send('planted02-from-environment')",
    "password=planted03abc",
    "Authorization: Bearer planted04.abc",
    "ghp" + "_planted05" + "a" * 30,
    "postgres://me:planted06@db/shop",
    f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----",
    '{"api_key": "planted08"}',
    "AKIA" + "PLANTED09AAAAAAA",
    "xoxb" + "-12345-planted10",
    "eyJhbGciOiJIUzI1NiJ9.planted11abc.signature1",
    "STRIPE_KEY = 'planted12'",
    "sk-" + "ant-planted13" + "a" * 20,
)


@pytest.fixture(scope="module")
def session(tmp_path_factory, sandbox):
    """A break and its fix, with secrets in the prompt, a command, its output and the source."""
    project = Project(tmp_path_factory.mktemp("export").resolve() / "me", "home/shop")
    project.env["CLOUD_TOKEN"] = "planted02-from-environment"
    project.write(".env.test", "NOTE=start\n")
    project.commit()
    project.write(".env", "KEY=planted01-from-dotenv\n")
    project.init("test ! -e broken")
    claude, secrets = Claude(project), "\n".join(SECRETS)
    claude.prompt(f"{PROMPT}\n{secrets}")
    call = claude.begin("Bash", command=f"cat <<E\n{secrets}\nE\nls {project.home}/private")
    project.write("settings.py", secrets)
    project.write(".env.test", "NOTE=planted14\n")
    project.write("<b>long.txt", "".join(f"line {number}\n" for number in range(500)))
    claude.end(call, secrets)
    claude.shell("touch broken")
    claude.stop()
    settle(project)
    project.tm("rescue", "--apply", code=0)
    return project


@pytest.mark.parametrize("mask", [[], ["--no-mask"]])
@pytest.mark.parametrize("kind", ["text", "markdown", "html", "json"])
def test_no_planted_secret_appears_and_masking_cuts_contents_and_hides_home(session, kind, mask):
    text = session.tm("export", "--format", kind, *mask, code=0).out
    assert "planted" not in text.lower()
    assert "\x1b" not in text
    assert all(words in text for words in ("line 1", "line 499", "broke it", "fixed it"))
    assert ("line 250" in text) == bool(mask)
    assert mask or str(session.home) not in text


def test_markdown_is_the_default_and_a_prompt_stays_text(session):
    page = MarkdownIt("gfm-like", {"linkify": False}).render(session.tm("export").out)
    assert "&lt;/script&gt;&lt;img" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<b>", "</script>"))
    session.tm("export", "--out", "../replay.JSON", code=0)
    assert json.loads((session.root.parent / "replay.JSON").read_text())["masked"]
    session.tm("export", "--out", "../replay.pdf", code=64)


def test_only_an_earlier_export_is_replaced_without_force(session):
    (mine := session.base / "notes.md").write_text("mine")
    session.tm("export", "--out", mine, code=64)
    assert mine.read_text() == "mine"
    session.tm("export", "--out", mine, "--force", code=0)
    session.tm("export", "--out", mine, code=0)


@pytest.mark.usefixtures("sandbox")
def test_a_fix_by_deleting_a_test_says_so_and_later_work_stays_out(project):
    project.init("test ! -e tests/a")
    (claude := Claude(project)).prompt("Work")
    for command in ("mkdir tests; touch tests/a", "rm tests/a; echo x > other"):
        claude.shell(command)
        claude.stop()
    project.steps({"private": "next week"})
    text = project.tm("export").out
    assert ("But the tests changed:** `tests/a: deleted`" in text, "next week" in text) == (True, False)


def test_the_page_scrubs_asks_for_nothing_and_shows_a_prompt_as_text(session):
    need(chromium := shutil.which("chromium"), "chromium is missing")
    path = session.json("export", "--out", session.base / "replay.html")["path"]
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=quiet) as browser,
    ):
        page, requests, trouble = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda happened: trouble.append(happened))
        page.goto(f"file://{path}")
        assert page.inner_text("#detail h2").startswith(PROMPT[:60])
        page.fill("#scrubber", "1")
        assert "<b>long.txt (added, +500" in page.inner_text("#detail")
        page.click("#break")
        assert "FAIL · broke it" in page.inner_text("#detail")
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#position") == "Step 4 of 5"
        assert page.locator("#strip div").all_inner_texts() == ["✓", "✓", "✗", "✗", "✓"]
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
        assert (len(backgrounds), page.locator("img, b").count(), requests, trouble) == (
            2,
            0,
            [f"file://{path}"],
            [],
        )


def test_videos_play_and_draw_no_secret(session, monkeypatch):
    for kind in ("gif", "mp4"):
        session.tm("export", "--out", session.base / f"replay.{kind}", code=0)
    with Image.open(session.base / "replay.gif") as gif:
        assert gif.n_frames == 5
    assert 5 < imageio_ffmpeg.count_frames_and_secs(session.base / "replay.mp4")[1] < 60

    drawn = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", lambda _, place, text, *rest: drawn.append(text))
    with session.opened() as opened:
        video.write_gif(replay(opened, None), f"{session.base}/a.gif", max)
    assert "touch broken" in " ".join(drawn)
    assert "planted" not in " ".join(drawn).lower()


def test_a_long_history_made_by_hand_fits_a_pull_request_and_a_minute(project):
    project.configure()
    project.steps(*({"file": f"step {number} {'x' * 200}\n" * 30} for number in range(120)))
    assert 50_000 < len(project.tm("export", code=0).out) < 65_536
    project.tm("export", "--out", "../long.gif", code=0)
    with Image.open(project.base / "long.gif") as gif:
        assert (
            30_000 < sum(gif.seek(number) or gif.info["duration"] for number in range(gif.n_frames)) < 60_000
        )
