"""The parts of a rescue: what may be reversed, how a trial is judged, and what the result costs."""
