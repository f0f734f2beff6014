"""Time Machine: find the last version that worked, and undo only what broke it."""

__version__ = "0.1.0"
