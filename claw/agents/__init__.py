"""The runner pool, and one folder for each kind of coding agent."""
