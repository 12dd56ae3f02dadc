"""What the release at commit d575a02 promised: its Python names, and the files that it wrote.

`world.py`, `surface.json` and `home/` come from that commit, and are never edited.
"""
