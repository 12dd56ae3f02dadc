"""claw as a long-running service: starting and stopping it, its heartbeat, its log, and systemd."""
