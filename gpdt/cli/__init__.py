"""The `gpdt` command."""
