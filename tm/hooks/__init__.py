"""The face that agents call on every prompt and tool call."""
