"""Objects, database and locks. docs/store.md gives the format."""
