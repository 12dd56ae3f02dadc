"""The link to DingTalk, as an app's robot in Stream mode."""
