"""What the user has agreed to, apart from a check."""

from tm.store.state import Slot

SECRET_BACKUPS: Slot[bool] = Slot("secret_backups_agreed", bool)
"""Whether `capture.backup: all` holds even while no check is approved."""
