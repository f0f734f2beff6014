"""Shared types and errors. Those that hooks import are named tuples, which load quickly."""
