"""A prompt on its way to an agent and back. `turn.py` runs it."""
