"""WeChat, through the bot interface of personal accounts, which Tencent calls iLink or ClawBot."""
