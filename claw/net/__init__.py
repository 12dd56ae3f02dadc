"""HTTP and WebSocket clients that follow the proxy variables, and whose errors never quote a URL."""
