"""`tm export`: one masked replay, written in any of several formats."""
