"""Getting words out: the outbox, its pacing and Markdown splitting."""
