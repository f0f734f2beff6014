"""One reader for each test runner. A module that defines `READER` is used for every run."""
