"""Wording that every way of showing a result shares."""

import re
import time

# Control characters, the marks that reorder text, and the stand-ins for bytes that are not UTF-8.
_ACTIVE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def inert(text: str) -> str:
    """Escape text so that it cannot move a cursor or change a colour. Line ends and tabs stay."""
    if text.isprintable():
        return text
    return re.sub(_ACTIVE, lambda match: ascii(match[0])[1:-1].replace("\\udc", "\\x"), text)


def one_line(text: str, width: int = 80) -> str:
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def listed(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def when(moment: float) -> str:
    local, today = time.localtime(moment), time.localtime()
    return time.strftime("%H:%M" if local[:3] == today[:3] else "%Y-%m-%d %H:%M", local)


def duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    return f"{hours} h {minutes % 60} min" if hours else f"{minutes} min" if minutes else f"{seconds:.0f} s"


def dollars(cost: float | None, estimated: bool = False) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.{2 if cost >= 0.1 else 4}f}" + (" (estimate)" if estimated else "")


def size(number: int) -> str:
    return f"{number / 2**20:,.1f} MB" if number >= 2**20 else f"{-(-number // 1024):,} kB"


def storable(text: str) -> str:
    """Escape the surrogates that a command line or a file name may hold, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()
