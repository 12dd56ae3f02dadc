"""Links to chat services: a folder for each service, and what they share.

`actor` keeps any link connected. A link to an HTTP API needs only its wire format: `session` keeps its client
and the server's clock, and `sender` turns the outbox's items into its messages.
"""
