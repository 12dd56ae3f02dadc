"""A client for RongCloud IM over WebSocket. It knows nothing of ClawMessenger."""
