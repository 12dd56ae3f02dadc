"""`/roundtable`, `/continue` and `/finish`."""

from claw.texts.phrase import Phrase


class RoundtableTexts:
    A_TOPIC = Phrase("[agents] <topic>", "[智能体] <议题>")
    A_FOCUS = Phrase("[focus]", "[重点]")
    HELP_ROUNDTABLE = Phrase("let your agents discuss a topic", "让多个智能体开圆桌讨论")
    HELP_CONTINUE = Phrase("play the roundtable's next round", "进行下一轮圆桌讨论")
    HELP_FINISH = Phrase("end the roundtable and get its minutes", "结束圆桌并获取纪要")

    TABLE_USAGE = Phrase(
        "Name a topic: `/roundtable Should we split this module?` "
        "To choose the seats, put them first: `/roundtable codex,claude <topic>`.",
        "请给出议题：`/roundtable 这个模块该不该拆分？` "
        "要指定参与者，请写在议题前面：`/roundtable codex,claude <议题>`。",
    )
    TABLE_TOO_LONG = Phrase(
        "That is longer than the {limit} characters that a roundtable takes. "
        "Put it in a file in the project, and name the file.",
        "内容超过了圆桌的上限（{limit} 个字符）。请把它存为项目中的文件，再告诉我文件名。",
    )
    TABLE_ALREADY_OPEN = Phrase(
        "This chat already has a roundtable. End it with /finish or /stop first.",
        "本会话已有一场圆桌。请先用 /finish 或 /stop 结束它。",
    )
    TABLE_NONE = Phrase(
        "No roundtable is open here. Start one with `/roundtable <topic>`.",
        "当前没有进行中的圆桌。可用 `/roundtable <议题>` 发起。",
    )
    TABLE_IN_ROUND = Phrase(
        "A round is already under way. Wait for its checkpoint, or send /stop.",
        "本轮讨论正在进行。请等待小结，或发送 /stop。",
    )
    TABLE_FINISHING = Phrase("The minutes are already on their way.", "纪要已在整理中。")
    TABLE_STALE = Phrase("That checkpoint has passed, so nothing was done.", "该小结已过期，未执行任何操作。")
    TABLE_PROJECT_GONE = Phrase(
        "This roundtable began in a project that this chat can no longer use. "
        "Restore the project, or send /stop.",
        "这场圆桌属于本会话已无法使用的项目。请恢复该项目，或发送 /stop。",
    )
    TABLE_UNREADABLE = Phrase(
        "The saved roundtable cannot be read. Send /stop and start a new one.",
        "无法读取已保存的圆桌。请发送 /stop 后重新发起。",
    )

    TABLE_SEATS = Phrase("**Roundtable**", "**圆桌讨论**")
    TABLE_SEAT = Phrase("- {name} · {role}", "- {name} · {role}")
    TABLE_RULES = Phrase(
        "They can read the project but not change it. Write at any time to interject; /stop ends it.",
        "参与者只能读取项目，不能修改。随时发消息即可插话；/stop 可立即终止。",
    )
    TABLE_UNSEATED = Phrase(
        "Not seated, since claw cannot hold them to read-only access: {names}.",
        "以下智能体无法保证只读，因此没有入座：{names}。",
    )
    TABLE_SPEAKER = Phrase("**{name} · {role} · round {round}**", "**{name} · {role} · 第 {round} 轮**")
    TABLE_RETRY = Phrase("{name} failed, and gets one more try. {why}", "{name} 发言失败，将重试一次。{why}")
    TABLE_SKIPPED = Phrase("{name} failed, and is skipped. {why}", "{name} 发言失败，已跳过。{why}")
    TABLE_UNUSABLE = Phrase("Its answer was unusable.", "它的回答无法使用。")
    TABLE_FAILED = Phrase(
        "Nobody could speak, so the roundtable is over. Run `claw doctor` to check the agents.",
        "没有参与者能够发言，圆桌已结束。请运行 `claw doctor` 检查智能体。",
    )

    TABLE_CHECKPOINT = Phrase("**Checkpoint · round {round}**", "**小结 · 第 {round} 轮**")
    TABLE_ROUND_OVER = Phrase("Round {round} is over.", "第 {round} 轮结束。")
    TABLE_CHOICES = Phrase(
        "Send `/continue [focus]` for another round, or /finish for the minutes.",
        "发送 `/continue [重点]` 再讨论一轮，或发送 /finish 获取纪要。",
    )
    TABLE_AT_CAP = Phrase(
        "That was the last round allowed. Send /finish for the minutes.",
        "已达到轮数上限。请发送 /finish 获取纪要。",
    )
    TABLE_ASK = Phrase(
        "Go on for another round, or finish with the minutes?", "再讨论一轮，还是结束并获取纪要？"
    )
    TABLE_ASK_AT_CAP = Phrase(
        "That was the last round allowed. Finish to get the minutes.", "已达到轮数上限。结束后即可获取纪要。"
    )
    TABLE_CONTINUE = Phrase("Continue", "继续")
    TABLE_FINISH = Phrase("Finish", "结束")
    TABLE_CONTINUED = Phrase("Round {round} begins.", "第 {round} 轮开始。")
    TABLE_WRITING = Phrase("The host is writing the minutes.", "主持人正在整理纪要。")
    TABLE_STOPPED = Phrase("The roundtable is stopped, with no minutes.", "圆桌已终止，不生成纪要。")
    TABLE_MINUTES = Phrase(
        "The roundtable is over. Your next message can refer to its minutes, as in “now implement it”.",
        "圆桌已结束。下一条消息可以直接引用纪要，例如“现在照此实现”。",
    )

    TABLE_NOTED = Phrase(
        "Noted for the roundtable: later speakers will see it.", "已记为圆桌插话，之后的发言者都会看到。"
    )
    TABLE_FULL = Phrase(
        "The roundtable has no room for that message, so nobody will see it. "
        "Send a shorter one, or wait for the next round.",
        "圆桌容纳不下这条插话，参与者不会看到它。请缩短内容，或等到下一轮。",
    )
    TABLE_TAKES_NO_FILES = Phrase(
        "A roundtable takes no files, so nobody will see this message. "
        "Send the words alone, or send it again after /finish.",
        "圆桌不接收文件，参与者不会看到这条消息。请只发送文字，或在 /finish 之后重发。",
    )
    TABLE_SET_ASIDE = Phrase(
        "The roundtable has waited for over an hour, so messages go to the agent again, this one included. "
        "{choices}",
        "圆桌已等待超过一小时，从这条起，消息将照常交给智能体。{choices}",
    )
    TABLE_CUT_SHORT = Phrase(
        "The roundtable was cut short in its first round, and nothing is replayed. "
        "Send /roundtable to start again.",
        "圆桌在第一轮中断，不会自动重跑。可用 /roundtable 重新发起。",
    )
    TABLE_FELL_BACK = Phrase(
        "The roundtable is back at its checkpoint after round {round}. Nothing is replayed.",
        "圆桌已回到第 {round} 轮的小结处，不会自动重跑。",
    )

    TABLE = Phrase("Roundtable", "圆桌")
    TABLE_SPEAKING = Phrase("the agents are speaking (rounds done: {round})", "正在发言（已完成 {round} 轮）")
    TABLE_WAITING = Phrase("waiting after round {round}. {choices}", "第 {round} 轮已结束。{choices}")
