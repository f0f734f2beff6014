"""Undoing chosen steps, and keeping all the rest."""
