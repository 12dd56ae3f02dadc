"""What the bot says about trying a failed task again, and signing in."""

from claw.texts.phrase import Phrase


class RecoveryTexts:
    """The phrases for trying a failed task again, and signing in."""

    # Under a failure
    ASK_RETRY = Phrase("Run this task again?", "要重新执行这个任务吗？")
    RETRY = Phrase("Retry", "重试")
    RETRY_AT_RESET = Phrase("Retry when it resets ({time})", "额度恢复后重试（{time}）")
    RETRY_IN_MINUTES = Phrase("Retry in {minutes} min", "{minutes} 分钟后重试")
    RETRY_USAGE = Phrase(
        "Send `/retry <code>` to run a task now, `/retry <code> later` to run it when the limit resets, "
        "or `/retry <code> discard` to drop it. /retry lists the codes.",
        "发送 `/retry <编号>` 立即执行，`/retry <编号> later` 在额度恢复后执行，"
        "`/retry <编号> discard` 放弃。用 /retry 查看编号。",
    )
    RETRY_ELSEWHERE = Phrase(
        "That task belongs to the project `{project}`. Go back with `/project {project}`, then retry it.",
        "该任务属于项目 `{project}`。请先用 `/project {project}` 切换回去，再重试。",
    )
    RETRY_TARGET_LEFT = Phrase(
        "That command was for another agent or thread. To run it here, send it again.",
        "该命令是发给另一个智能体或线程的。如需在这里执行，请重新发送。",
    )
    RETRY_PROJECT_LEFT = Phrase(
        "That task belongs to another project. To run it in this one, send it again.",
        "该任务属于另一个项目。如需在当前项目执行，请重新发送。",
    )

    # A retry that waits for its time
    RETRY_SET = Phrase(
        "I will retry this task at {time}. You can use this chat meanwhile.",
        "我将在 {time} 重试这个任务，期间可以照常使用本会话。",
    )
    RETRY_SET_FOR = Phrase("Set for {time}.", "已定于 {time} 重试。")
    WAIT_ENDED = Phrase("No longer waiting.", "已结束等待。")
    RETRY_NOW = Phrase("Retry now", "立即重试")
    TOO_MANY_DUE = Phrase(
        "Too many retries are waiting (limit {limit}). Discard one that /retry lists, or retry this later.",
        "等待中的重试太多（上限 {limit} 个）。请用 /retry 查看并放弃一个，或稍后再重试。",
    )
    RETRY_DUE = Phrase("Retrying this task now, as you asked.", "按你的要求，现在重试这个任务。")
    DUE_NOT_RUN = Phrase("The retry that was set for {time} did not run.", "定于 {time} 的重试没有执行。")
    DUE_TOO_LATE = Phrase("I was offline for over a day after that.", "那之后我离线超过了一天。")
    DUE_WORDS_LOST = Phrase(
        "claw restarted and can no longer read this task, so I will not retry it at {time}. Send it again.",
        "claw 重启后已无法读取这个任务，不会在 {time} 重试。请重新发送。",
    )
    DUE_CANCELLED = Phrase("Waiting retries cancelled: {count}.", "已取消 {count} 个等待中的重试。")

    # /login
    ASK_SIGN_IN = Phrase(
        "You can also sign in from here, and then retry this task.",
        "也可以直接在这里登录，然后重试这个任务。",
    )
    OWNER_CAN_SIGN_IN = Phrase(
        "The owner can also sign in by sending me `{command}` in private.",
        "所有者也可以私聊我发送 `{command}` 来登录。",
    )
    SIGN_IN = Phrase("Sign in", "登录")
    SIGN_IN_OWNER_ONLY = Phrase(
        "Only the owner can sign an agent in, and only in a private chat with me.",
        "只有所有者可以为智能体登录，而且只能在与我的私聊中进行。",
    )
    SIGN_IN_UNKNOWN_AGENT = Phrase(
        "No enabled agent is called {name}. /agent lists them.",
        "没有名为 {name} 的已启用智能体。用 /agent 查看。",
    )
    SIGN_IN_IN_TERMINAL = Phrase(
        "{agent} cannot be signed in from a chat. Run `{command}` on claw's machine.",
        "{agent} 无法在聊天中登录。请在 claw 所在的电脑上运行 `{command}`。",
    )
    SIGN_IN_NOT_NEEDED = Phrase(
        "The assistant has no sign-in. It uses the key that its `apiKeyEnv` names.",
        "助手不需要登录，它使用 `apiKeyEnv` 指定的密钥。",
    )
    SIGN_IN_UNDER_WAY = Phrase(
        "A sign-in is already under way. Finish it, or end it with `/login cancel`.",
        "已有一个登录正在进行。请先完成它，或用 `/login cancel` 取消。",
    )
    SIGN_IN_CODE = Phrase(
        "To sign {agent} in, open {url} and enter this code within {minutes} minutes:\n\n`{code}`\n\n"
        "Do not share it. Whoever enters it chooses the account.",
        "要为 {agent} 登录，请打开 {url} ，并在 {minutes} 分钟内输入验证码：\n\n`{code}`\n\n"
        "请勿转发。谁输入验证码，就会登录谁的账户。",
    )
    SIGN_IN_REPLACES = Phrase(
        "It may be signed in already. If so, this replaces that sign-in.",
        "它可能已经登录。如果是，这次登录会取代原来的登录。",
    )
    SIGN_IN_WAITING = Phrase("I am waiting for you to sign in.", "正在等待你登录。")
    SIGNED_IN = Phrase("{agent} is signed in.", "{agent} 已登录。")
    SIGN_IN_FAILED = Phrase(
        "The sign-in failed{detail}. Send `{again}` to try again, or run `{command}` on claw's machine.",
        "登录失败{detail}。请发送 `{again}` 重试，或在 claw 所在的电脑上运行 `{command}`。",
    )
    SIGN_IN_EXPIRED = Phrase(
        "The sign-in was not finished in time. Send `{again}` for a new code.",
        "登录已超时。请发送 `{again}` 获取新的验证码。",
    )
    SIGN_IN_CANCELLED = Phrase("Sign-in cancelled.", "已取消登录。")
    SIGN_IN_CUT_SHORT = Phrase(
        "claw stopped during the sign-in, so that code no longer works. Send /login for a new one.",
        "claw 在登录过程中停止了，之前的验证码已失效。请发送 /login 获取新的验证码。",
    )
    NO_SIGN_IN = Phrase("That sign-in is already over.", "这次登录已经结束。")
