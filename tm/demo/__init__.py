"""`tm demo`: a small project, and a scripted agent that breaks it."""
