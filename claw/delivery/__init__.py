"""Getting messages out to a chat service: the outbox, its pacing, previews, and Markdown splitting."""
