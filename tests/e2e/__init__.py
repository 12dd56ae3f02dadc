"""End-to-end tests: the installed command, with the real Codex, a scripted model and fake IMs."""
