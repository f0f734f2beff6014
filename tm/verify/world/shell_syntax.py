"""Find the pipelines in a shell script, and where each of their parts begins and ends."""

import re
from typing import NamedTuple

_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_REDIRECTION = re.compile(r"\d*(?:<<<|<<-?|&>>?|>[>|&]|<[>&]|[<>](?!\())")
_KEYWORD = re.compile(r"(?:[a-z]+|[{}!]|\[\[|\]\])(?=[\s;&|()<>]|$)")
_FUNCTION_HEAD = re.compile(r"function\s+[\w:.-]+(?:\s*\(\s*\))?|[\w:.-]+[ \t]*\([ \t]*\)")
_QUOTED = re.compile(r"(?s)\$'(?:[^'\\]|\\.)*'|'[^']*'")
_ESCAPED = re.compile(r"(?s)\\.?|`(?:[^`\\]|\\.)*`")
_CLOSERS = frozenset(["then", "elif", "else", "fi", "do", "done", "esac", "}"])


class ShellSyntaxError(Exception):
    """The script is not valid, or not understood."""


class Pipeline(NamedTuple):
    parts: list[tuple[int, int]]
    is_negated: bool
    is_condition: bool
    """It decides an `if`, a `while` or an `until`."""
    is_in_background: bool


def pipelines_in(text: str) -> list[Pipeline]:
    """List the pipelines of two parts or more, inner ones first. What is in quotes is not looked at."""
    parser = _ShellParser(text)
    parser.commands()
    if parser.at < len(text):
        raise ShellSyntaxError
    return parser.found


class _ShellParser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.found: list[Pipeline] = []
        self._end = 0
        """Where the last word or operator ended."""
        self._here_documents: list[str] = []

    def commands(self, *, is_condition: bool = False) -> None:
        """Read up to whatever closes the enclosing construct."""
        while True:
            while self._take("\n", ";", "&", "&&", "||"):
                pass
            ahead = self._peek()
            if self.at == len(self.text) or ahead in _CLOSERS or ahead in (")", ";;", ";&", ";;&"):
                return
            is_negated, parts = self._take("!"), [self._command()]
            while self._take("|", "|&"):
                self._skip_line_ends()
                parts.append(self._command())
            if len(parts) > 1:
                self.found.append(Pipeline(parts, is_negated, is_condition, self._peek() == "&"))

    def _command(self) -> tuple[int, int]:
        self._peek()
        start = self.at
        if head := _FUNCTION_HEAD.match(self.text, self.at):
            self.at = head.end()
            self._skip_line_ends()
        before = self.at
        self._compound_command()
        # After a compound command a keyword needs no semicolon, as in `fi }`. After a word it is an argument.
        closers = _CLOSERS if self.at > before else ()
        while self._peek() not in closers and self.at < len(self.text):
            if _OPERATOR.match(self.text, self.at):
                break
            self._word()
        if self._end <= start:
            raise ShellSyntaxError
        return start, self._end

    def _compound_command(self) -> None:
        if self.text.startswith("((", self.at):
            self._balanced("(", ")")
        elif self._take("(", "{"):
            self.commands()
            self._expect(")", "}")
        elif self._take("[["):
            while not self._take("]]"):
                if not self._take("&&", "||", "|", "(", ")", "\n"):
                    self._word()
        elif self._take("if"):
            self._branches()
        elif self._take("case"):
            self._cases()
        elif self._take("while", "until"):
            self.commands(is_condition=True)
            self._loop_body()
        elif self._take("for", "select"):
            if self._peek() == "(":
                self._balanced("(", ")")
            while self._peek() != "do" and not self._take(";", "\n"):
                self._word()
            self._loop_body()

    def _branches(self) -> None:
        while True:
            self.commands(is_condition=True)
            self._expect("then")
            self.commands()
            if not self._take("elif"):
                break
        if self._take("else"):
            self.commands()
        self._expect("fi")

    def _loop_body(self) -> None:
        self._skip_line_ends()
        self._expect("do")
        self.commands()
        self._expect("done")

    def _cases(self) -> None:
        self._word()
        self._skip_line_ends()
        self._expect("in")
        self._skip_line_ends()
        while not self._take("esac"):
            while not self._take(")"):
                if not self._take("(", "|"):
                    self._word()
            self.commands()
            self._take(";;", ";&", ";;&")
            self._skip_line_ends()

    def _word(self) -> None:
        """Read one word, or a redirection with its target."""
        self._peek()
        if redirection := _REDIRECTION.match(self.text, self.at):
            self.at = redirection.end()
            self._peek()
        start = self.at
        while self.at < len(self.text):
            if self.text.startswith(("<(", ">("), self.at):
                self._substitution()
            elif self.text[self.at] == "(" and self.at > start and self.text[self.at - 1] in "=@?*+!":
                self._balanced("(", ")")
            elif self.text[self.at] in " \t\n;&|()<>":
                break
            else:
                self._piece()
        if self.at == start:
            raise ShellSyntaxError
        self._end = self.at
        if redirection and redirection[0].lstrip("0123456789") in ("<<", "<<-"):
            indent = "\t*" if redirection[0].endswith("-") else ""
            self._here_documents.append(
                indent + re.escape(re.sub(r"['\"\\]", "", self.text[start : self.at]))
            )

    def _piece(self, *, in_quotes: bool = False) -> None:
        """Read one character of a word, or one quotation or expansion."""
        text = self.text
        if self.at >= len(text):
            raise ShellSyntaxError
        if literal := _ESCAPED.match(text, self.at) or (not in_quotes and _QUOTED.match(text, self.at)):
            self.at = literal.end()
        elif text.startswith("$((", self.at):
            self.at += 1
            self._balanced("(", ")")
        elif text.startswith("$(", self.at):
            self._substitution()
        elif text.startswith("${", self.at):
            self.at += 1
            self._balanced("{", "}")
        elif text[self.at] == '"':
            self.at += 1
            while not text.startswith('"', self.at):
                self._piece(in_quotes=True)
            self.at += 1
        else:
            self.at += 1

    def _substitution(self) -> None:
        self.at += 2
        self.commands()
        self._expect(")")

    def _balanced(self, opener: str, closer: str) -> None:
        self.at += 1
        while not self.text.startswith(closer, self.at):
            if self.text.startswith(opener, self.at):
                self._balanced(opener, closer)
            else:
                self._piece()
        self._end = self.at = self.at + 1

    def _peek(self) -> str:
        """Skip blanks and a comment, and give the operator or possible keyword after them."""
        if blank := _BLANK.match(self.text, self.at):
            self.at = blank.end()
        token = _OPERATOR.match(self.text, self.at) or _KEYWORD.match(self.text, self.at)
        return token[0] if token else ""

    def _take(self, *tokens: str) -> bool:
        if (token := self._peek()) not in tokens:
            return False
        self._end = self.at = self.at + len(token)
        while token == "\n" and self._here_documents:
            last = re.compile(f"(?m)^{self._here_documents.pop(0)}$\n?").search(self.text, self.at)
            self.at = last.end() if last else len(self.text)
        return True

    def _expect(self, *tokens: str) -> None:
        if not self._take(*tokens):
            raise ShellSyntaxError

    def _skip_line_ends(self) -> None:
        while self._take("\n"):
            pass
