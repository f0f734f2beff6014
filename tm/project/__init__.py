"""One project: its settings, its versions and their names, saving, and the queue of background checks."""
