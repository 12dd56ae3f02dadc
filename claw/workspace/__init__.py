"""Working folders: checkpoints and undo, diffs, worktrees, checks, commits and pushes, all on `git`."""
