"""A reading of Seatbelt's language that owes nothing to the backend: enough to say what a profile allows.

Run as a program, it stands in for sandbox-exec on Linux by turning the profile's paths into bubblewrap's.
"""

import os
import re
import sys
from fnmatch import fnmatch
from pathlib import PurePath

TOKEN = re.compile(r'\s+|;.*|(#?"[^"\n]*"|[()]|[\w*-]+)')


def parse(text):
    stack, position = [[]], 0
    while position < len(text):
        match = TOKEN.match(text, position)
        assert match, text[position:][:40]
        position = match.end()
        if match[1] == "(":
            stack.append([])
        elif match[1] == ")":
            form = stack.pop()
            stack[-1].append(form)
        elif match[1]:
            stack[-1].append(match[1])
    (forms,) = stack
    return forms


def substitute(form, name, value):
    if isinstance(form, list):
        return [substitute(part, name, value) for part in form]
    return value if form == name else form


class Profile:
    def __init__(self, arguments):
        """`arguments` are those of sandbox-exec."""
        at = arguments.index("-p")
        self.text, self.command = arguments[at + 1], arguments[at + 2 :]
        self.parameters = dict(re.fullmatch(r"-D(\w+)=(.*)", a, re.DOTALL).groups() for a in arguments[:at])
        version, *forms = parse(self.text)
        assert version == ["version", "1"]
        functions, expanded = {}, []
        for head, *rest in forms:
            if head == "define":
                functions[rest[0][0]] = rest[0][1], rest[1:]
            elif head in functions:
                (name, body), ((word, key),) = functions[head], rest
                assert word == "param"
                expanded += substitute(body, name, f'"{self.parameters[key.strip(chr(34))]}"')
            else:
                expanded.append([head, *rest])
        self.rules = [
            (action, [p for p in rest if isinstance(p, str)], [p for p in rest if isinstance(p, list)])
            for action, *rest in expanded
        ]

    def allows(self, operation, subject):
        for action, operations, filters in reversed(self.rules):
            named = any(name == "default" or fnmatch(operation, name) for name in operations)
            if named and (not filters or any(matches(each, str(subject)) for each in filters)):
                return action == "allow"
        raise AssertionError("the profile has no default")


def matches(form, subject):
    match form:
        case ["literal" | "path-literal" | "global-name" | "sysctl-name", text]:
            return subject == text[1:-1]
        case ["sysctl-name-prefix", text]:
            return subject.startswith(text[1:-1])
        case ["subpath", text]:
            return PurePath(subject).is_relative_to(text[1:-1])
        case ["regex", text]:
            return bool(re.search(text[2:-1], subject))
        case ["remote" | "local", "ip", text]:
            return fnmatch(subject, text[1:-1])
        case ["remote", "unix-socket", inner]:
            return matches(inner, subject)
        case ["require-all", *inner]:
            return all(matches(each, subject) for each in inner)
        case ["target", word]:
            return subject == word
        case ["extension" | "iokit-registry-entry-class", _]:
            return False
    raise AssertionError(f"unknown filter {form}")


def main():
    profile = Profile(sys.argv[1:])
    options = ["--dev", "/dev"]
    for folder in ("/usr", "/bin", "/lib", "/lib64"):
        options += ["--ro-bind-try", folder, folder]
    for path in sorted(set(filter(os.path.exists, profile.parameters.values()))):
        if profile.allows("file-write-data", path):
            options += ["--bind", path, path]
        elif profile.allows("file-read-data", path):
            options += ["--ro-bind", path, path] if path != "/" else []
        elif os.path.isfile(path):
            options += ["--ro-bind", "/dev/null", path]
    if not profile.allows("network-outbound", "localhost:1"):
        options.append("--unshare-net")
    os.execv("/usr/bin/bwrap", ["bwrap", *options, *profile.command])


if __name__ == "__main__":
    main()
