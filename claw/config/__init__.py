"""The settings: their keys, and how they are read from the config file and the environment.

Start with `keys` for what can be set, `reader` for how a key is read, and `load` for the whole file.
"""
