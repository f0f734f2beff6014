"""Writing saved files out: into a copy, or back into the project."""
