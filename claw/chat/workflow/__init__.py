"""The commands that finish a job: `/diff`, `/undo`, `/check`, `/branch`, `/commit`, `/merge` and `/push`."""
