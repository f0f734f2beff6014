import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from agent import Claude
from tm.cli.main import load
from tm.cli.overview import MODULES

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def test_the_command_reference_is_what_the_program_says():
    reference = runpy.run_path(str(CHECKOUT / "docs/make_commands.py"))["reference"]()
    assert (CHECKOUT / "docs/commands.md").read_text() == reference, "run: make docs"


def test_help_lists_every_command():
    app = load()
    assert {each.name for each in (*app.registered_commands, *app.registered_groups)} == MODULES.keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_commands_and_options_exist(page):
    text, reference = page.read_text(), (CHECKOUT / "docs/commands.md").read_text()
    assert [
        link for link in re.findall(r"\]\(([\w./-]+)[#)]", text) if not (page.parent / link).exists()
    ] == []
    typed = (
        re.findall(r"(?m)(?:`|^)tm ([a-z][\w-]+)([^`\n#&|\"]*)", text) if page.name != "commands.md" else []
    )
    assert {name for name, _ in typed} <= MODULES.keys()
    assert [
        o for _, rest in typed for o in re.findall(r"--[\w-]+", rest) if o not in f"{reference} --help"
    ] == []


def test_the_shell_completes_refs(project):
    project.configure()
    project.save("$(touch x) first")
    env = {"_TM_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": "tm goto s"}
    assert '"sp-1":"touch x first"' in project.tm(env=env).out
    env = {"_TM_COMPLETE": "complete_bash", "COMP_WORDS": "tm bisect --good ", "COMP_CWORD": "3"}
    assert project.tm(env=env).out.split() == ["latest", "good", "now", "sp-1"]


def test_the_shell_completes_sessions(project):
    project.init()
    Claude(project).prompt("Hello")
    for typed, offered in (("stats", "1"), ("sessions", "list show delete"), ("sessions show", "1")):
        env = {"COMP_WORDS": f"tm {typed} ", "COMP_CWORD": str(len(typed.split()) + 1)}
        assert project.tm(env=env | {"_TM_COMPLETE": "complete_bash"}).out.split() == offered.split()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is missing")
def test_actionlint_accepts_the_workflow_and_the_recipe_with_the_action(project):
    project.git("init", "-q")
    shutil.copytree(CHECKOUT / ".github", project.root / ".github")
    shutil.copy(CHECKOUT / "action.yml", project.root)
    recipe = (CHECKOUT / "docs/ci.md").read_text().split("```yaml\n")[1].split("```")[0]
    project.write(".github/workflows/recipe.yml", recipe.replace("OWNER/time-machine@REF", "./"))
    linted = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
