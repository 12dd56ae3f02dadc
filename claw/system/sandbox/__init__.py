"""The sandbox: which policy a turn gets, and how bubblewrap holds a process to it."""
