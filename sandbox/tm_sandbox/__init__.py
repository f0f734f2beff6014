"""Run one command in isolation. One Protocol, one file per backend."""
