"""The properties of games."""
