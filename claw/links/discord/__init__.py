"""Discord: a bot that receives over the gateway's WebSocket, and sends through the HTTP API."""
