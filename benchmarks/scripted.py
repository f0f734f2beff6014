"""A scripted agent that works on a real project, and knows which of its turns wrote each line."""

import json
import random
import re
from collections import Counter
from dataclasses import dataclass

from bench import TM

_TRIES_FOR_A_FAULT = 200
_TRIES_FOR_A_SECOND_FAULT = 30


@dataclass(eq=False)
class Line:
    text: str
    turn: int = 0
    """The turn that wrote it. The project's own lines have 0."""
    healthy: str | None = None
    """Of a faulty line: what stood in its place, which may be nothing."""


class Python:
    comment = "#"
    function = re.compile(r"\s*def \w+\((?:self, |cls, )?(\w+).*\).*:$")
    returns = re.compile(r"(\s+return )([\w.]+(?:\(.*\))?)()$")
    slips = (
        (" == ", " != "),
        (" is None", " is not None"),
        (" + 1", " + 2"),
        (" and ", " or "),
        ("if not ", "if "),
    )
    ending = ""

    def __init__(self, package, name, tests):
        self.package, self.name, self.tests = package, name, tests

    def new_files(self, n):
        module = (
            f"SEEN_{n} = set()\n\n\ndef mark_{n}(event):\n    SEEN_{n}.add(event)\n    return event\n\n\n"
            f"def require_{n}(value):\n    if not value or len(str(value)) > 8:\n"
            f'        raise ValueError("bad value")\n\n\ndef tidy_{n}(value):\n    return str(value).strip()'
        )
        test = (
            f"from {self.name}.feature_{n} import mark_{n}\n\n\ndef test_feature_{n}():\n"
            f'    assert mark_{n}("a") == "a"'
        )
        return {f"{self.package}/feature_{n}.py": module, f"{self.tests}/test_feature_{n}.py": test}

    def import_line(self, path, n, name):
        return f"from {self.name}.feature_{n} import {name}"

    def place_for_imports(self, lines):
        return next(
            n for n, line in enumerate(lines) if re.match(r"import |from (?!__future__)|def |class ", line)
        )

    def first_statement(self, lines, header):
        """Give the number of a function's first line after its docstring."""
        at = header + 1
        if lines[at].lstrip().startswith(('"""', 'r"""')):
            while sum(line.count('"""') for line in lines[header + 1 : at + 1]) < 2:
                at += 1
            at += 1
        return at


class TypeScript:
    comment = "//"
    function = re.compile(
        r"\s*(?:export )?(?:function )?(?!if|for|while|switch|constructor)\w+\((\w+).*\).*(?<![:|&]) \{$"
    )
    returns = re.compile(r"(\s+return )([\w.]+(?:\(.*\))?)(;)$")
    slips = (
        (" === ", " !== "),
        (" !== ", " === "),
        (" && ", " || "),
        (" < ", " <= "),
        (" > ", " >= "),
        ("(!", "("),
    )
    ending = ";"

    def __init__(self, package, tests):
        self.package, self.tests = package, tests

    def new_files(self, n):
        module = (
            f"const seen_{n} = new Set<string>();\n\nexport function mark_{n}(event: string) {{\n"
            f"  seen_{n}.add(event);\n  return event;\n}}\n\nexport function require_{n}(value: any) {{\n"
            f'  if (!value || typeof value === "object") throw new Error("bad value");\n}}\n\n'
            f"export function tidy_{n}(value: any): any {{\n  return String(value).trim();\n}}"
        )
        test = (
            f'import {{ expect, test }} from "vitest";\nimport {{ mark_{n} }} from "../feature_{n}.js";\n\n'
            f'test("feature {n}", () => {{\n  expect(mark_{n}("a")).toBe("a");\n}});'
        )
        return {f"{self.package}/feature_{n}.ts": module, f"{self.tests}/feature_{n}.test.ts": test}

    def import_line(self, path, n, name):
        upwards = "../" * (path.count("/") - self.package.count("/") - 1)
        return f'import {{ {name} }} from "{upwards or "./"}feature_{n}.js";'

    def place_for_imports(self, lines):
        return 0

    def first_statement(self, lines, header):
        return header + 1


class Agent:
    """Each turn goes through tm's real hooks. `failing()` runs the suite, to see that a fault shows."""

    def __init__(self, project, language, seed, failing):
        self.project, self.language, self.failing = project, language, failing
        self.random = random.Random(seed)
        self.turn = 0
        self.faulty_turns = []
        self._features = []
        self._calls = 0
        paths = sorted((project.root / language.package).rglob("*.ts" if language.ending else "*.py"))
        paths = [str(path.relative_to(project.root)) for path in paths]
        self.files = {
            path: [Line(text) for text in (project.root / path).read_text().splitlines()]
            for path in paths
            if not path.startswith(language.tests)
        }
        self._sources = [path for path in self.files if self._functions(path)]
        self._on_disk = self._texts()

    def harmless_turn(self):
        kinds = [self._feature] * 3 + [self._comments, self._reindent] + [self._rename] * bool(self._features)
        self._take_turn(self.random.choice(kinds))

    def faulty_turn(self):
        """Add a feature, with a fault in it that makes a test fail which passed before."""
        before = self.failing()

        def work():
            self._feature()
            make = self.random.choice([self._slip, self._slip, self._strict_guard, self._lossy_helper])
            # An earlier fault may break so much that a second one cannot show. The turn then has none.
            for _ in range(_TRIES_FOR_A_SECOND_FAULT if before else _TRIES_FOR_A_FAULT):
                path = self._some_source()
                kept = list(self.files[path])
                if make(path):
                    self._write()
                    if (now := self.failing()) and now - before:
                        self.faulty_turns.append(self.turn)
                        return
                self.files[path] = kept

        self._take_turn(work)

    def judge_folder(self):
        """Say whether the faults are gone, and list the changed lines that no faulty turn wrote."""
        faults_gone, strays = True, []
        for path, lines in self.files.items():
            file = self.project.root / path
            now, then = (
                Counter(file.read_text().splitlines() if file.exists() else []),
                Counter(_texts(lines)),
            )
            may_go = Counter(line.text for line in lines if line.turn in self.faulty_turns)
            may_come = Counter(line.healthy for line in lines if line.healthy)
            strays += [f"{path}: -{text}" for text in then - now - may_go if text.strip()]
            strays += [f"{path}: +{text}" for text in now - then - may_come if text.strip()]
            faults_gone &= all(now[line.text] < then[line.text] for line in lines if line.healthy is not None)
        return faults_gone, strays

    def _take_turn(self, work):
        self.turn += 1
        self._hook("UserPromptSubmit", prompt=f"Task {self.turn}")
        self._begin_call()
        work()
        self._end_call()

    def _begin_call(self):
        self._calls += 1
        self._call = {
            "tool_name": "Bash",
            "tool_input": {"command": "edit"},
            "tool_use_id": f"t{self._calls}",
        }
        self._hook("PreToolUse", **self._call)

    def _end_call(self):
        self._write()
        self._hook("PostToolUse", **self._call, tool_response={})

    def _hook(self, event, **fields):
        payload = {
            "session_id": "scripted",
            "cwd": str(self.project.root),
            "hook_event_name": event,
            **fields,
        }
        self.project.run(TM, "hook", "run", "claude-code", stdin=json.dumps(payload))

    def _texts(self):
        return {path: "".join(f"{line.text}\n" for line in lines) for path, lines in self.files.items()}

    def _write(self):
        texts = self._texts()
        for path, text in texts.items():
            if self._on_disk.get(path) != text:
                (self.project.root / path).write_text(text)
        self._on_disk = texts

    def _feature(self):
        """Add a module with its test, and in a second call use it in several functions."""
        for path, text in self.language.new_files(self.turn).items():
            self.files[path] = [Line(line, self.turn) for line in text.splitlines()]
        self._end_call()
        self._begin_call()
        for number in range(self.random.randint(3, 6)):
            path = self._some_source()
            self._insert(path, f'mark_{self.turn}("place {number}"){self.language.ending}')
            self._import(path, f"mark_{self.turn}")
        self._features.append(self.turn)

    def _comments(self):
        for number in range(self.random.randint(3, 8)):
            self._insert(self._some_source(), f"{self.language.comment} Note {number} of task {self.turn}.")

    def _rename(self):
        old = f"mark_{self._features.pop(self.random.randrange(len(self._features)))}"
        for path in self.files:
            self._rewrite(path, lambda text: re.sub(rf"\b{old}\b", f"{old}_event", text))

    def _reindent(self):
        """Double the indentation of two files, as a formatter would. One holds a fault, if there is any."""
        faulty = [
            path for path in self._sources if any(line.healthy is not None for line in self.files[path])
        ]
        for path in dict.fromkeys([*faulty[:1], *self.random.sample(self._sources, 2)][:2]):
            self._rewrite(path, lambda text: _indentation(text) + text)

    def _slip(self, path):
        old, new = self.random.choice(self.language.slips)
        return self._replace(path, lambda text: text.replace(old, new, 1))

    def _lossy_helper(self, path):
        if changed := self._replace(
            path, lambda text: self.language.returns.sub(rf"\1tidy_{self.turn}(\2)\3", text)
        ):
            self._import(path, f"tidy_{self.turn}")
        return changed

    def _strict_guard(self, path):
        self._insert(path, f"require_{self.turn}({{argument}}){self.language.ending}").healthy = ""
        self._import(path, f"require_{self.turn}")
        return True

    def _some_source(self):
        """Pick a file, and a long one more often."""
        return self.random.choices(self._sources, [len(self.files[p]) ** 0.5 for p in self._sources])[0]

    def _functions(self, path):
        lines = _texts(self.files[path])
        headers = (n for n, text in enumerate(lines[:-2]) if self.language.function.match(text))
        starts = ((n, self.language.first_statement(lines, n)) for n in headers)
        return [
            (n, at)
            for n, at in starts
            if at < len(lines) and _indentation(lines[at]) > _indentation(lines[n])
        ]

    def _insert(self, path, text):
        header, at = self.random.choice(self._functions(path))
        lines = self.files[path]
        argument = self.language.function.match(lines[header].text)[1]
        lines.insert(
            at, line := Line(_indentation(lines[at].text) + text.format(argument=argument), self.turn)
        )
        return line

    def _import(self, path, name):
        text, lines = self.language.import_line(path, self.turn, name), _texts(self.files[path])
        if text not in lines:
            self.files[path].insert(self.language.place_for_imports(lines), Line(text, self.turn))

    def _replace(self, path, change):
        lines = self.files[path]
        places = [n for n, line in enumerate(lines) if not line.turn and change(line.text) != line.text]
        if places:
            at = self.random.choice(places)
            lines[at] = Line(change(lines[at].text), self.turn, healthy=lines[at].text)
        return bool(places)

    def _rewrite(self, path, change):
        for line in self.files[path]:
            line.text, line.healthy = change(line.text), line.healthy and change(line.healthy)


def _texts(lines):
    return [line.text for line in lines]


def _indentation(text):
    return text[: len(text) - len(text.lstrip())] if text.strip() else ""
