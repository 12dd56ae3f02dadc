"""How fast and how small claw is, beside the Node stack and a bare app-server."""
