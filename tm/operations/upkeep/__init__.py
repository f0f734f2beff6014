"""Looking after the stores: gc, pin, fsck, doctor and projects."""
