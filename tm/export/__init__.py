"""Documents and video made from an operation's result."""
