import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from tm.cli.overview import MODULES

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def test_the_command_reference_is_what_the_program_says():
    reference = runpy.run_path(str(CHECKOUT / "docs/make_commands.py"))["reference"]()
    assert (CHECKOUT / "docs/commands.md").read_text() == reference, "run: make docs"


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


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is missing")
def test_actionlint_accepts_the_workflow_and_the_recipe_with_the_action(project):
    project.git("init", "-q")
    shutil.copytree(CHECKOUT / ".github", project.root / ".github")
    shutil.copy(CHECKOUT / "action.yml", project.root)
    recipe = (CHECKOUT / "docs/ci.md").read_text().split("```yaml\n")[1].split("```")[0]
    project.write(".github/workflows/recipe.yml", recipe.replace("OWNER/time-machine@REF", "./"))
    linted = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
