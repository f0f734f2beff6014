"""Each action of the TUI, through Textual's Pilot, on a real store and the real sandbox."""

import asyncio
import time

import pytest

from agent import Claude
from tm.store import sessions
from tm.tui.app import TimeMachine
from tm.tui.widgets import Question

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def broken(project):
    """Save points made by hand: sp-3 breaks it."""
    project.write("app", "fine\n")
    project.init("echo checking; test ! -e slow || sleep 60; ! grep BUG app")
    project.steps({"notes": "one\n"}, {"app": "BUG\n"}, {"notes": "[bold]two\x1b[2J\n"})
    return project


def drive(opened, script, *, at=None, size=(80, 24)):
    app = TimeMachine(opened, sessions.named_or_latest(opened.store, None), at)

    async def run():
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            await script(app, pilot)

    asyncio.run(run())


def screen(app):
    """All that is drawn, without its colours."""
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def sees(app, words):
    deadline = time.monotonic() + 30
    while words not in screen(app):
        assert time.monotonic() < deadline, screen(app)
        await asyncio.sleep(0.05)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_it_scrubs_with_keys_and_mouse_and_shows_text_as_text(broken, opened, size):
    async def script(app, pilot):
        assert app.step.id == "sp-4"
        await sees(app, "+[bold]two\\x1b[2J")
        for key, lands in (
            ("up", 3),
            ("left", 2),
            ("home", 1),
            ("j", 2),
            ("right", 3),
            ("pageup", 1),
            ("end", 4),
        ):
            await pilot.press(key)
            assert app.step.id == f"sp-{lands}"
        await pilot.click(app.timeline, offset=(20, 2))
        await sees(app, "+BUG")
        await pilot.mouse_down(app.strip, offset=(1, 0))
        assert app.step.id == "sp-1"
        await pilot.hover(app.strip, offset=(size[0] * 3 // 8, 0))
        await pilot.mouse_up(app.strip, offset=(size[0] * 3 // 8, 0))
        assert app.step.id == "sp-2"
        await pilot.press("question_mark")
        await sees(app, "previous step")
        await sees(app, "stop what is running")
        await pilot.press("escape", "up")
        assert app.step.id == "sp-1"

    drive(opened, script, size=size)


def test_it_starts_at_a_ref_and_compares_two_marks(broken, opened):
    async def script(app, pilot):
        assert app.step.id == "sp-1"
        await pilot.press("c")
        await sees(app, "Mark two steps")
        await pilot.press("m", "down", "down", "m", "down", "c")
        await sees(app, "sp-1 to sp-3")
        assert all(words in screen(app) for words in ("Asp-1", "Bsp-3", "+BUG", "+one"))

    drive(opened, script, at="sp-1")


def test_verify_find_good_bisect_and_the_next_break(broken, opened):
    async def script(app, pilot):
        await pilot.press("v")
        await sees(app, "sp-4: FAIL")
        await pilot.press("f")
        await sees(app, "sp-2 is the newest version that works")
        assert app.step.id == "sp-2"
        await pilot.press("B")
        await sees(app, "sp-3 broke it")
        await pilot.press("home", "b", "tab", "tab")
        assert app.step.id == "sp-3"
        await sees(app, "checking")
        await pilot.press("slash", *"notes", "enter")
        assert app.step.id == "sp-4"
        assert screen(app).split("\n")[1] == "·" * 20 + "✓" * 20 + "✗" * 40

    drive(opened, script)


def test_goto_undo_and_rescue_show_their_plan_and_ask(broken, opened):
    async def answer(app, pilot, key, plan, reply):
        await pilot.press(key)
        await sees(app, "y yes")
        assert isinstance(app.screen, Question)
        assert plan in screen(app)
        before = broken.read("app")
        await pilot.press("enter", "v")
        assert broken.read("app") == before
        await pilot.press(reply)
        await sees(app, "Restored" if reply == "y" else "Nothing was changed")
        return broken.read("app")

    async def script(app, pilot):
        await pilot.press("home")
        assert await answer(app, pilot, "g", "delete notes", "n") == "BUG\n"
        assert await answer(app, pilot, "g", "write  app", "y") == "fine\n"
        await pilot.press("up")
        assert await answer(app, pilot, "u", "write  notes", "y") == "BUG\n"
        await pilot.press("up")
        assert await answer(app, pilot, "r", "-BUG", "y") == "fine\n"
        assert "two" in broken.read("notes")

    drive(opened, script)


def test_a_slow_check_does_not_freeze_it_and_can_be_stopped(broken, opened):
    broken.steps({"slow": ""})

    async def script(app, pilot):
        await pilot.press("v")
        await sees(app, "checking sp-5")
        await pilot.press("up", "f")
        assert app.step.id == "sp-4"
        await sees(app, "running already")
        await pilot.press("escape")
        await sees(app, "Stopped")

    drive(opened, script)


def test_it_follows_a_live_agent_searches_and_switches_sessions(broken, opened):
    claude = Claude(broken)

    async def script(app, pilot):
        await asyncio.to_thread(claude.prompt, "Add [red]the feature")
        await sees(app, "» Add [red]the feature")
        await asyncio.to_thread(claude.shell, "touch feature; echo nee''dle")
        await asyncio.to_thread(claude.shell, "echo needle again")
        await sees(app, "ev-3  Bash")
        await pilot.press("home", "slash", *"NEEDLE", "enter")
        assert app.step.id == "ev-2"
        await pilot.press("tab")
        await sees(app, "stdout:")
        await pilot.press("n")
        assert app.step.id == "ev-3"
        await pilot.press("s")
        await sees(app, "all save points")
        assert app.step.id == "sp-5"

    drive(opened, script)


def test_it_opens_on_an_empty_store_and_refuses_a_pipe(project, opened):
    async def script(app, pilot):
        await pilot.press("down", "b", "m", "c", "g", "n", "tab", "u")
        await sees(app, "no restore to undo")

    drive(opened, script)
    project.configure()
    assert "needs a terminal" in project.tm("tui", code=64).err


def test_a_plan_that_changed_after_it_was_shown_is_shown_again(broken, opened):
    async def script(app, pilot):
        await pilot.press("home", "g")
        await sees(app, "y yes")
        broken.write("late")
        await pilot.press("y")
        await sees(app, "The plan has changed")
        assert "delete late" in screen(app)
        assert broken.read("app") == "BUG\n"

    drive(opened, script)


def test_the_pane_scrolls(broken, opened):
    broken.steps({"long": "".join(f"row {number}\n" for number in range(30))})

    async def script(app, pilot):
        await pilot.press(*"JJJJJJ")
        await sees(app, "+row 29")
        await pilot.press(*"KKKKKK")
        await sees(app, "+row 0")

    drive(opened, script)
