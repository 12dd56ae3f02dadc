"""What claw says about a roundtable of the user's own agents, in a chat or a terminal."""

from claw.texts.phrase import Phrase

# How a profile that could change files gets a seat.
_SEAT_CURE = Phrase(
    "To give a profile a seat, open it in the web page’s Settings. For Claude Code, Codex or OpenCode, "
    "choose a live Type. For any other, tick “Run it in claw’s sandbox”, "
    'or put `"sandbox": true` in the profile.',
    "要让它参加，请在网页的“设置”中打开它的配置：Claude Code、Codex 或 OpenCode 请把“类型”改为常驻；"
    '其他智能体请勾选“在 claw 的沙箱中运行”，或在配置中写上 `"sandbox": true`。',
)


class RoundtableTexts:
    """The messages of `/roundtable`, `/continue` and `/finish`."""

    # Why a command does nothing
    ROUNDTABLE_USAGE = Phrase(
        "Name a topic: `/roundtable Should we split this module?` To choose the agents, put them first: "
        "`/roundtable codex,claude <topic>`.",
        "请给出议题：`/roundtable 这个模块该不该拆分？` 要指定参与者，请写在议题前面："
        "`/roundtable codex,claude <议题>`。",
    )
    ROUNDTABLE_TOO_LONG = Phrase(
        "That is over a roundtable's limit of {limit} characters. "
        "Put it in a file in the project, and name the file.",
        "内容超过了圆桌的上限（{limit} 个字符）。请把它存为项目中的文件，再告诉我文件名。",
    )
    ROUNDTABLE_ALREADY_OPEN = Phrase(
        "This chat already has a roundtable. End it with /finish or /stop first.",
        "本会话已有一场圆桌。请先用 /finish 或 /stop 结束它。",
    )
    ROUNDTABLE_NONE = Phrase(
        "No roundtable is open here. Start one with `/roundtable <topic>`.",
        "当前没有进行中的圆桌。可用 `/roundtable <议题>` 发起。",
    )
    ROUNDTABLE_IN_ROUND = Phrase(
        "A round is already under way. Wait for its summary, or send /stop.",
        "本轮讨论正在进行。请等待小结，或发送 /stop。",
    )
    ROUNDTABLE_FINISHING = Phrase("The minutes are already on their way.", "纪要已在整理中。")
    ROUNDTABLE_STALE = Phrase(
        "The roundtable has moved on, so that button no longer works.", "圆桌已进入下一步，这个按钮已失效。"
    )
    ROUNDTABLE_PROJECT_GONE = Phrase(
        "This roundtable began in a project that this chat can no longer use. "
        "Restore the project, or send /stop.",
        "这场圆桌属于本会话已无法使用的项目。请恢复该项目，或发送 /stop。",
    )
    ROUNDTABLE_UNREADABLE = Phrase(
        "The saved roundtable cannot be read. Send /stop and start a new one.",
        "无法读取已保存的圆桌。请发送 /stop 后重新发起。",
    )

    # A round
    ROUNDTABLE_SEATS = Phrase("**Roundtable**", "**圆桌讨论**")
    ROUNDTABLE_SEAT = Phrase("- {name} · {role}", "- {name} · {role}")
    ROUNDTABLE_RULES = Phrase(
        "They can read the project but not change it. "
        "Write at any time to add a comment, or send /stop to end it.",
        "参与者只能读取项目，不能修改。随时发消息即可插话，发送 /stop 可立即终止。",
    )
    ROUNDTABLE_UNSEATED = Phrase(
        "Left out, because claw cannot keep them from changing files: {names}. " + _SEAT_CURE.english,
        "以下智能体无法保证只读，因此没有参加：{names}。" + _SEAT_CURE.chinese,
    )
    ROUNDTABLE_DISABLED = Phrase(
        "One agent takes every seat, because these are disabled: {names}. "
        "Enable them in the web page’s Settings, or with `claw agents enable NAME`.",
        "以下智能体未启用，因此由同一个智能体担任所有角色：{names}。"
        "可在网页的“设置”中启用，或运行 `claw agents enable 名称`。",
    )
    ROUNDTABLE_SPEAKER = Phrase("**{name} · {role} · round {round}**", "**{name} · {role} · 第 {round} 轮**")
    ROUNDTABLE_RETRY = Phrase(
        "{name} failed, and gets one more try. {why}", "{name} 发言失败，将重试一次。{why}"
    )
    ROUNDTABLE_SKIPPED = Phrase("{name} failed, and is skipped. {why}", "{name} 发言失败，已跳过。{why}")
    ROUNDTABLE_UNUSABLE = Phrase("Its answer could not be used.", "它的回答无法使用。")
    ROUNDTABLE_FAILED = Phrase(
        "Every agent failed, so the roundtable is over. Run `claw doctor` to check the agents.",
        "所有参与者都发言失败，圆桌已结束。请运行 `claw doctor` 检查智能体。",
    )

    # Between rounds, and the end
    ROUNDTABLE_CHECKPOINT = Phrase("**Checkpoint · round {round}**", "**小结 · 第 {round} 轮**")
    ROUNDTABLE_ROUND_OVER = Phrase("Round {round} is over.", "第 {round} 轮结束。")
    ROUNDTABLE_CHOICES = Phrase(
        "Send `/continue [focus]` for another round, or /finish for the minutes.",
        "发送 `/continue [重点]` 再讨论一轮，或发送 /finish 获取纪要。",
    )
    ROUNDTABLE_AT_CAP = Phrase(
        "That was the last round allowed. Send /finish for the minutes.",
        "已达到轮数上限。请发送 /finish 获取纪要。",
    )
    ROUNDTABLE_ASK = Phrase(
        "Continue for another round, or finish and get the minutes?", "再讨论一轮，还是结束并获取纪要？"
    )
    ROUNDTABLE_ASK_AT_CAP = Phrase(
        "That was the last round allowed. Finish to get the minutes.", "已达到轮数上限。结束后即可获取纪要。"
    )
    ROUNDTABLE_CONTINUE = Phrase("Continue", "继续")
    ROUNDTABLE_FINISH = Phrase("Finish", "结束")
    ROUNDTABLE_CONTINUED = Phrase("Round {round} begins.", "第 {round} 轮开始。")
    ROUNDTABLE_WRITING = Phrase("The host is writing the minutes.", "主持人正在整理纪要。")
    ROUNDTABLE_STOPPED = Phrase(
        "Stopped the roundtable. No minutes were written.", "圆桌已终止，没有生成纪要。"
    )
    ROUNDTABLE_MINUTES = Phrase(
        "The roundtable is over. Your next message can refer to its minutes, as in “now implement it”. "
        "Or send /race, and your agents each implement them.",
        "圆桌已结束。下一条消息可以直接引用纪要，例如“现在照此实现”。"
        "也可以发送 /race，让几个智能体各自实现。",
    )
    ROUNDTABLE_ELSEWHERE = Phrase(
        "It was about the project {name}, and this chat has moved since. "
        "To work there, first send `/project {name}`.",
        "圆桌讨论的是项目 {name}，而本会话已切换到别的项目。要回到那里工作，请先发送 `/project {name}`。",
    )

    # The user's comments
    ROUNDTABLE_NOTED = Phrase("Noted. The next speakers will see it.", "已记下，之后的发言者都会看到。")
    ROUNDTABLE_FULL = Phrase(
        "That comment does not fit, so nobody will see it. "
        "A roundtable takes up to 50 comments, of up to 4,000 characters each.",
        "这条插话未能加入，参与者不会看到它。每场圆桌最多接收 50 条插话，每条不超过 4000 个字符。",
    )
    ROUNDTABLE_TAKES_NO_FILES = Phrase(
        "A roundtable takes no files, so nobody will see this message. "
        "Send the text alone, or send it again after /finish.",
        "圆桌不接收文件，参与者不会看到这条消息。请只发送文字，或在 /finish 之后重发。",
    )
    ROUNDTABLE_SET_ASIDE = Phrase(
        "The roundtable has waited for over an hour, so this message and later ones go to the agent. "
        "{choices}",
        "圆桌已等待超过一小时，从这条起，消息将照常交给智能体。{choices}",
    )

    # After a restart
    ROUNDTABLE_CUT_SHORT = Phrase(
        "The roundtable was cut short in its first round. Send /roundtable to start again.",
        "圆桌在第一轮中断了。可用 /roundtable 重新发起。",
    )
    ROUNDTABLE_FELL_BACK = Phrase(
        "The roundtable is back where it was after round {round}.", "圆桌已回到第 {round} 轮结束时的状态。"
    )

    # In /status
    ROUNDTABLE = Phrase("Roundtable", "圆桌")
    ROUNDTABLE_SPEAKING = Phrase(
        "the agents are speaking (rounds done: {round})", "正在发言（已完成 {round} 轮）"
    )
    ROUNDTABLE_WAITING = Phrase("waiting after round {round}. {choices}", "第 {round} 轮已结束。{choices}")


class SeatTexts:
    """Why a roundtable or a race cannot start with the agents or the topic that were typed."""

    UNKNOWN_AGENT = Phrase(
        'There is no agent "{name}". Choose from: {agents}. Put a space after the list of agents.',
        "没有名为“{name}”的智能体。可以选择：{agents}。智能体列表后面请留一个空格。",
    )
    AGENT_DISABLED = Phrase(
        '"{name}" is disabled. Enable it in the web page’s Settings, or with `claw agents enable {name}`.',
        "“{name}”未启用。请在网页的“设置”中启用，或运行 `claw agents enable {name}`。",
    )
    AGENT_CAN_WRITE = Phrase(
        'claw cannot stop "{name}" from changing files, so it gets no seat. Choose from: {agents}. '
        + _SEAT_CURE.english,
        "claw 无法阻止“{name}”修改文件，因此它不能参加圆桌。可以选择：{agents}。" + _SEAT_CURE.chinese,
    )
    MODEL_NOT_ALLOWED = Phrase(
        'The model "{model}" is not allowed. Add it to `models` in the config file.',
        "不允许使用模型“{model}”。请把它加入配置文件的 `models`。",
    )
    WRONG_SEAT_COUNT = Phrase(
        "It takes {least} to {most} participants, as in `codex,claude` or `codex*3`.",
        "需要 {least} 到 {most} 位参与者，例如 `codex,claude` 或 `codex*3`。",
    )
    WRONG_ROLES = Phrase(
        "Give each participant a different role, of up to {limit} characters.",
        "每位参与者的角色不能重复，且不超过 {limit} 个字符。",
    )
    NO_TOPIC = Phrase("Say what the roundtable should discuss.", "请写上圆桌要讨论的议题。")
    TOPIC_TOO_LONG = Phrase(
        "The topic is over {limit} characters. Put the details in a file in the project, "
        "and mention that file in the topic.",
        "议题超过了 {limit} 个字符。请把细节写进项目里的文件，并在议题中提到它。",
    )


class TerminalTexts:
    """What `claw roundtable` prints while it runs. The other terminal commands speak only English."""

    PARTICIPANTS = Phrase("Participants: {speakers}", "参与者：{speakers}")
    COMMA = Phrase(", ", "、")
    SPEAKER = Phrase("{name} ({role})", "{name}（{role}）")
    ROUND = Phrase("Round {round} of {rounds}", "第 {round} 轮，共 {rounds} 轮")
    SUMMARY = Phrase("Summary of round {round}", "第 {round} 轮小结")
    RETRYING = Phrase("{name} failed. Trying once more.", "{name} 发言失败，再试一次。")
    SKIPPED = Phrase("{name} failed again, so it is skipped.", "{name} 再次失败，已跳过。")
    UNUSABLE = Phrase("Its answer could not be used.", "它的回答无法使用。")
    WRITING = Phrase("Writing the minutes…", "正在整理纪要……")
    SAVED = Phrase("The minutes are in {path}", "纪要已保存到 {path}")
    STOPPED = Phrase("Stopped. No minutes were written.", "已停止，没有生成纪要。")
    ALL_FAILED = Phrase(
        "Every agent failed, so there are no minutes. See the errors above, or run `claw doctor`.",
        "所有参与者都发言失败，没有生成纪要。请查看上面的错误，或运行 `claw doctor`。",
    )
