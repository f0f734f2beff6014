"""Running the check on a copy, and judging what happened."""
