"""Stand-ins for all that claw talks to: the IMs, the model, a proxy and systemd."""
