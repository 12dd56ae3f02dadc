"""The chat commands. `registry.py` lists them, and decides which job a message becomes."""
