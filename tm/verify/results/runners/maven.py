"""Have Maven run only the classes of a probe's tests. `junit.py` reads what it reports."""

import re

from tm.verify.results.watching import Watch

_ID = re.compile(r"(?:.+: )?([\w.]+)(\$[\w$]+)?#.*")
_UNIT = re.compile(r"Test\w*|\w*(?:Test|Tests|TestCase)")
_INTEGRATION = re.compile(r"IT[A-Z]\w*|\w*(?:IT|ITCase)")
_MOST_CLASSES = 200
_LENIENT = (
    "failIfNoTests=false",
    "surefire.failIfNoSpecifiedTests=false",
    "failsafe.failIfNoSpecifiedTests=false",
    "it.failIfNoSpecifiedTests=false",
    "maven.test.failure.ignore=true",
    "jacoco.haltOnFailure=false",
    "checkstyle.skip=true",
    "pmd.skip=true",
    "spotbugs.skip=true",
    "spotless.check.skip=true",
)


def select(watch: Watch) -> None:
    """Name the classes in system properties, over which the command's own take precedence.

    A class that is named runs whatever the plugin's `includes` say. So only the usual names are chosen, which
    show whether a class is Surefire's or Failsafe's.
    """
    chosen: dict[str, set[str]] = {"test": set(), "it.test": set()}
    for test in watch.only:
        if not (found := _ID.fullmatch(test.id)):
            return
        name = found[1].rpartition(".")[2]
        is_unit = bool(_UNIT.fullmatch(name))
        if is_unit == bool(_INTEGRATION.fullmatch(name)):
            return
        chosen["test" if is_unit else "it.test"] |= {name, name + (found[2] or "")}
    if 0 < sum(map(len, chosen.values())) <= _MOST_CLASSES:
        named = [f"{key}={','.join(sorted(names)) or 'NoTestIsChosen'}" for key, names in chosen.items()]
        options = [f"-D{each}" for each in (*named, *_LENIENT)]
        watch.env["MAVEN_OPTS"] = " ".join([*options, watch.env.get("MAVEN_OPTS", "")]).strip()
