"""The one way to open an HTTP client or a WebSocket."""
