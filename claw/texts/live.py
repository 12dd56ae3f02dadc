"""Progress, steering, the queue and models."""

from claw.texts.phrase import Phrase


class LiveTexts:
    STILL_WORKING = Phrase(
        "Still working (steps so far: {steps}). `/steer <text>` adds to this turn, and /stop ends it.",
        "仍在处理（已执行 {steps} 步）。`/steer <内容>` 可补充要求，/stop 可停止。",
    )
    AFTERWORD = Phrase("After its turn, the agent added:", "任务结束后，智能体补充道：")
    STALE_BUTTON = Phrase("That button no longer works.", "这个按钮已失效。")

    A_TEXT = Phrase("<text>", "<内容>")
    HELP_STEER = Phrase("add to the running turn", "给正在执行的任务补充要求")
    STEER_USAGE = Phrase("Say what to add: `/steer <text>`.", "请写上要补充的内容：`/steer <内容>`。")
    STEERED = Phrase("Added to the running turn.", "已补充到正在执行的任务。")
    STEER_UNSURE = Phrase(
        "The agent did not confirm that it got this, so it was not queued. Send it again if need be.",
        "智能体没有确认收到这条补充，因此未排队。如有需要请重发。",
    )

    HELP_QUEUE = Phrase("show what runs and what waits", "查看正在执行和排队的消息")
    QUEUE_RUNNING = Phrase("Running for {seconds} s: {what}", "已执行 {seconds} 秒：{what}")
    QUEUE_NEXT = Phrase("About to run: {what}", "即将执行：{what}")
    QUEUE_EMPTY = Phrase("Nothing waits in this chat.", "本会话没有排队的消息。")
    QUEUE_MORE = Phrase("And {count} more.", "另有 {count} 条。")
    QUEUE_ELSEWHERE = Phrase(
        "Messages that run or wait in other chats: {count}.", "其他会话有 {count} 条消息在执行或排队。"
    )
    FROM_THE_APP = Phrase("a request from the app", "来自应用的请求")

    HELP_MODEL = Phrase("list the models, or pick one for this chat", "列出模型，或为本会话选择模型")
    MODEL_IS = Phrase("This chat's model: {model}.", "本会话的模型：{model}。")
    MODEL_IS_FOR_CODEX = Phrase(
        "It applies to the built-in Codex alone, which is not this chat's agent now.",
        "它只对内置 Codex 生效，而本会话当前使用的是其他智能体。",
    )
    MODEL_USAGE = Phrase(
        "Send `/model <name or number>`, or `/model default`.",
        "请发送 `/model <名称或序号>`，或 `/model default`。",
    )
    NO_MODELS = Phrase(
        "To offer others, list them under `models` in claw's config file, and restart claw.",
        "如需其他模型，请在 claw 配置文件的 `models` 中列出，然后重启 claw。",
    )
    NO_SUCH_MODEL = Phrase("Nothing changed: that model is not allowed.", "未更改：该模型不在允许之列。")
