import pytest

from tm.config.preferences import Preferences, load
from tm.model.errors import ConfigError


def test_the_file_changes_only_what_it_names(tmp_path):
    assert load(str(tmp_path)) == Preferences()
    text = "[gc]\r\nmaxSizeMB = 0\r\nauto = false\r\n[hooks]\r\nwaitSeconds = 2.5\r\n"
    (tmp_path / "config.toml").write_bytes(text.encode("utf-8-sig"))
    assert load(str(tmp_path)) == Preferences(max_size_mb=0, auto_gc=False, wait_seconds=2.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("maxSizeMB = 1", r"unknown key maxSizeMB. Did you mean maxSizeMB, under \[gc\]"),
        ("[gc]\nauto = 'false'", "gc.auto must be true or false"),
        ("[gc]\nauto = 0", "gc.auto must be true or false"),
        *(
            (f"[gc]\nmaxAgeDays = {value}", "gc.maxAgeDays must be a number")
            for value in ("'3'", "true", "-1", "nan", "inf", "[1]", "9" * 400)
        ),
        ("[gc", "config.toml"),
        ("#" * 100_001, "100 kB"),
    ],
    ids=lambda value: value[:30],
)
def test_an_invalid_file_is_an_error_that_names_the_cause(tmp_path, text, words):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        load(str(tmp_path))
