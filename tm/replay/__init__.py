"""Showing history to people: the TUI, statistics, exports and reports for CI."""
