"""Files such as .env: their key names are saved, and their values are not."""

import io
import re

WHOLE_FILE = "(whole file)"


def parse(data: bytes) -> dict[str, str]:
    from dotenv.parser import parse_stream

    lines = parse_stream(io.StringIO(data.decode("utf-8-sig", errors="replace"), newline=None))
    return {
        line.key: line.value
        for line in lines
        if line.key and line.value is not None and _is_name(line.key, line.value)
    }


def _is_name(key: str, value: str) -> bool:
    # A line of base64 ends in `=`, and so would pass for a key whose name is the secret.
    pattern = r"[A-Za-z_][\w.-]{0,79}" if value.strip("=") else r"[A-Z_][A-Z0-9_]{0,39}"
    return bool(re.fullmatch(pattern, key, re.ASCII))


def summarise(data: bytes, key: bytes, plain: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str]]:
    """Give keyed fingerprints of all the values, and the values of the plain keys."""
    import hmac

    def fingerprint(value: bytes) -> str:
        return hmac.new(key, value, "sha256").hexdigest()[:16]

    values = parse(data)
    prints = {name: fingerprint(f"{name}={value}".encode()) for name, value in values.items()}
    if not values and data.strip():
        prints = {WHOLE_FILE: fingerprint(data)}
    return prints, {name: value for name, value in values.items() if name in plain and "\0" not in value}
