"""Agent sessions: recording them, saying who changed what, and telling the agent of a break."""
