"""`tm tui`: the timeline in a terminal. Users' text is drawn as it is, never read as markup."""
