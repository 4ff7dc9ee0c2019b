"""Pictures of a fitted tree, in matplotlib."""
