"""Fuzz targets. Each module has `SEEDS`, and a `run(data)` that lets only a bug out as an exception."""

TARGETS = (
    "rongcloud",
    "feishu",
    "telegram",
    "wechat",
    "dingtalk",
    "wecom",
    "matrix",
    "slack",
    "discord",
    "chunks",
    "discussion",
    "codex",
    "claude",
    "acp",
)
