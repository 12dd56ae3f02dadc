"""Discussions and roundtables: their frames, decisions and prompts, and the actors that take a seat."""
