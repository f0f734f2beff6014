import pytest

from tm.verify.results import complaints

KEYS = ["A", "PORT", "DEBUG", "BASE_URL"]


def missed(output):
    return list(complaints.missing_keys(complaints.last_words(output), KEYS, output))


@pytest.mark.parametrize(
    ("output", "key"),
    [
        ("t.sh: line 1: A: unbound variable", "A"),
        ("t.sh: 1: BASE_URL: parameter not set or null", "BASE_URL"),
        ("KeyError: 'BASE_URL'", "BASE_URL"),
        ("    port = os.environ['PORT']\nKeyError: 'PORT'", "PORT"),
        ("django.core.exceptions.ImproperlyConfigured: Set the DEBUG environment variable", "DEBUG"),
        ("decouple.UndefinedValueError: BASE_URL not found. Declare it as envvar", "BASE_URL"),
        ("Error: Missing required environment variable: PORT\n    at main (a.js:1:1)", "PORT"),
        ("Error: BASE_URL is required", "BASE_URL"),
        ("error: Environment variable not found: BASE_URL.", "BASE_URL"),
        ("Invalid environment variables: {\n  BASE_URL: [ 'Required' ]\n}", "BASE_URL"),
        ("ValidationError: 1 validation error for Settings\nbase_url\n  Field required [type", "BASE_URL"),
    ],
)
def test_a_key_that_is_said_to_be_missing_is_found(output, key):
    assert missed(output) == [key]


@pytest.mark.parametrize(
    "output",
    [
        "DEBUG starting on PORT 80\nA file is missing",
        "A required environment file is missing",
        "DEBUG: environment loaded, cache missing",
        "2027-01-01 10:00:00 DEBUG app.env: cache entry missing",
        "KeyError: 'A'",
        "KeyError: 'PORT'",
        "KeyError: 'OTHER_BASE_URL'",
        "ReferenceError: BASE_URL is not defined",
        "NameError: name 'DEBUG' is not defined",
        "AttributeError: 'Settings' object has no attribute 'BASE_URL'",
        "./a.go:3:2: undefined: BASE_URL",
        "Warning: BASE_URL is not set",
        "BASE_URL is not set, using the default",
        "BASE_URL is not set\nTypeError: x is not a function",
        "ok 1 - complains when BASE_URL is not set",
        "AssertionError: 'fine' != 'BASE_URL is not set'",
        "AssertionError: Missing expected exception: BASE_URL is not set",
        "Error: no\n> 4 |   fail('BASE_URL is not set')",
        '    raise RuntimeError("BASE_URL is not set")',
        "ValidationError: 1 validation error for Server\nport\n  Field required",
    ],
)
def test_a_key_that_merely_occurs_is_not(output):
    assert missed(output) == []


def test_near_misses_do_not_hang():
    lines = complaints.complaint_lines(("missing " * 45 + "BASE_URLS 'a/ no such file\n") * 2000)
    assert not list(complaints.missing_keys(lines, KEYS, ""))
    assert len(list(complaints.missing_paths(lines))) <= 2000
