"""The macOS sandbox, through sandbox-exec."""
