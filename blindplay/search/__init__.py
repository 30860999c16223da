"""Tuning parameters, and searching for rules."""
