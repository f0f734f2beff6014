"""timemachine.yml and config.toml: their keys, parsing, and the approval hash."""
