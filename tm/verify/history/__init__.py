"""What the runs of other versions say about a run: regressions, flaky tests and weakened tests."""
