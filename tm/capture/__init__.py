"""Scanning the folder and deciding what is saved."""
