"""`/race`: several agents solve one task, each in a worktree of its own, and the user picks a result."""
