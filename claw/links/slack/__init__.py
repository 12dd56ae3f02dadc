"""The link to a Slack app, over Socket Mode."""
