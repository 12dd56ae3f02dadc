"""Profiles of type `cli`: a command that is run once for each turn."""
