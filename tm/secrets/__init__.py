"""Recognising secret names, values and files, and deciding what may leave this computer."""
