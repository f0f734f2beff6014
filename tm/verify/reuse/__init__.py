"""Reusing a finished setup for versions that it does not depend on."""
