"""What starts work without a person: the times of schedules, the requests of scripts, and webhooks."""
