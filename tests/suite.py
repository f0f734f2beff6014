"""A small Python project with a real unittest suite, for tests of what tm makes of test results."""

COMMAND = "python3 -B -m unittest"
VAT = "def vat(cents): return (cents * 19 + 50) // 100\n"
BROKEN_VAT = VAT.replace(" + 50", "")
CHECKS_VAT = "self.assertEqual(tax.vat(105), 20)"


def module(**bodies):
    """The text of a test file, with a test for each keyword."""
    tests = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import unittest\nimport tax\nclass T(unittest.TestCase):\n{tests}"


def start(project, *, red=False, command=COMMAND, **bodies):
    old = {"old": "self.fail('red for months')"} if red else {}
    project.write("tax.py", VAT)
    project.write("test_tax.py", module(vat=CHECKS_VAT, **old, **bodies))
    project.init(command)


def names(ids):
    return sorted(id.rpartition(".test_")[2] for id in ids)
