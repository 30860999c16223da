"""Reads and writes games as files."""
