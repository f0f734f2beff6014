import pytest

pytestmark = pytest.mark.usefixtures("sandbox")


def test_names_notes_and_logs_are_printed_as_text(project):
    project.write("check.sh", r"printf '[red]x\033]0;title\007\033[2J\n'; exit 1")
    project.init()
    project.write("[bold]\x1b[2Jname")
    project.save("[blink]note\x1b[31m")
    shown = "".join(project.tm(command).text for command in ("timeline", "show", "verify", "find-good"))
    assert "\x1b" not in shown
    assert all(text in shown for text in ("[blink]note", "[bold]\\x1b[2Jname", "[red]x"))
