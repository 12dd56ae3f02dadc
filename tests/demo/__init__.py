"""`make demo`: the web chat and the real Codex, with a script in place of the model."""
