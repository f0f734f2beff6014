from tm.operations.status import outside_a_project, status


def test_every_face_is_told_of_a_problem_with_the_hooks(project, opened):
    (file := project.home / ".claude/settings.json").parent.mkdir()
    file.write_text('{"disableAllHooks": true}')
    expected = [f"{file} sets disableAllHooks."]
    assert status(opened).hooks.problems == expected
    assert outside_a_project(project.env).hooks.problems == expected
    assert project.json("status")["hooks"]["problems"] == expected
