"""Feishu and Lark: events over a WebSocket, and sends over HTTP."""
