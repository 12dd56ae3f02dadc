"""The link to ClawMessenger, whose messages travel over RongCloud."""
