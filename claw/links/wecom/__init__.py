"""The link to WeCom's AI bot, over its long connection."""
