"""Shared types and errors. Hooks import these, so they are named tuples, which load quickly."""
