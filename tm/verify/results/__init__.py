"""Reading what a check's tests reported."""
