"""What claw says when its config file changes while it runs."""

from claw.texts.phrase import Phrase


class SettingsTexts:
    """Notices to the owner, and the refusal of work that a change has overtaken."""

    CONFIG_BROKEN = Phrase(
        "I cannot use the changed config file, so the last good settings stay in force. "
        "Correct it and save it again.",
        "修改后的配置文件无法使用，我会继续沿用上一份有效的设置。请改正后重新保存。",
    )
    CONFIG_MENDED = Phrase(
        "The config file is correct again, and its settings are in force.",
        "配置文件已恢复正常，新设置已生效。",
    )
    CONFIG_WAITS = Phrase(
        "The config file has changed, but I have not applied it, because an agent could have written it. "
        "Read it on the machine, and run `claw reload` if it is as you want it.",
        "配置文件已被修改，但智能体也可能改写它，所以我没有应用。"
        "请在电脑上检查该文件，确认无误后运行 `claw reload`。",
    )
    ACCOUNT_ON_HOLD = Phrase(
        "{account} is switched off, because I still hold the chats and pairings of an earlier bot of that "
        "name. Give the account a new name, put the earlier bot back, or run `claw restart --when-idle`, "
        "which erases them.",
        "{account} 已停用，因为我还保存着同名的旧机器人的会话和配对记录。"
        "请给这个账号换个名称，或改回旧机器人；也可以运行 `claw restart --when-idle`，这会清除那些记录。",
    )
    NODE_ON_HOLD = Phrase(
        "{account} is switched off, because it is now on another server, where a user's id may be someone "
        "else's. Remove the old server's users from `allowFrom` and with `claw pair --revoke`. "
        "Then run `claw reload`.",
        "{account} 已停用，因为它换到了另一台服务器，而同一个用户 ID 在那里可能是另一个人。"
        "请从 `allowFrom` 中删除旧服务器的用户，并用 `claw pair --revoke` 撤销他们的配对，"
        "然后运行 `claw reload`。",
    )
    SETTINGS_NARROWED = Phrase(
        "The project's settings changed while this was waiting.", "排队期间，项目的设置发生了变化。"
    )
