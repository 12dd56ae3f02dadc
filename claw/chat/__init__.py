"""The gate, the router and the conversations: what claw does with a message."""
