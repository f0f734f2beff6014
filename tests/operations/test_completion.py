from agent import Claude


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
