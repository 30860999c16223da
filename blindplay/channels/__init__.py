"""The built-in channels, one file per family."""
