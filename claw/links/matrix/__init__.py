"""The link to Matrix, by its client-server API. It has no end-to-end encryption."""
