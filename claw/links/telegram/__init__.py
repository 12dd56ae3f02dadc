"""The link to a Telegram bot, by long polling."""
