"""The commands, by task. Each imports its operation only when it runs, so that --help is quick."""
