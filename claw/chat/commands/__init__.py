"""The chat commands. `table.py` lists them."""
