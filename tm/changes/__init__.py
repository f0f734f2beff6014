"""Differences between versions: patches, hunks and overlays."""
