"""The searches: find-good, bisect and rescue."""
