"""Data only: how to detect, set up and check each stack, and the macOS sandbox profiles."""
