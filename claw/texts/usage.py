"""What the bot says about `/usage`, and the warning that a context is nearly full."""

from claw.texts.phrase import Phrase


class UsageTexts:
    """The phrases for `/usage`, and the warning that a context is nearly full."""

    # A thread and a day
    USAGE_THREAD = Phrase("This thread ({agent})", "当前线程（{agent}）")
    USAGE_NO_THREAD = Phrase(
        "No thread with {agent} yet. Your next task starts one.",
        "还没有与 {agent} 的线程，下一个任务会新建一个。",
    )
    USAGE_TODAY = Phrase("Today in this chat", "本会话今日用量")
    USAGE_CONTEXT = Phrase("Context", "上下文")
    USAGE_TOKENS = Phrase("Tokens", "Token")
    USAGE_COST = Phrase("Cost", "费用")
    CONTEXT_USED = Phrase("{percent}% full ({used} of {size})", "已用 {percent}%（{used} / {size}）")
    CONTEXT_OF_UNKNOWN_SIZE = Phrase("{used} tokens, limit unknown", "{used} token，上限未知")
    CONTEXT_COMPACTED = Phrase(
        "compacted; its new size shows after your next task", "已压缩，下一个任务后显示新的用量"
    )
    IN_AND_OUT = Phrase("{input} in, {output} out", "输入 {input}，输出 {output}")
    AT_LEAST_IN_AND_OUT = Phrase("at least {input} in, {output} out", "至少输入 {input}，输出 {output}")
    ESTIMATED_COST = Phrase("about {amount}", "约 {amount}")

    # A subscription's limits
    USAGE_LIMITS = Phrase("Plan limits", "套餐限额")
    WINDOW_DAYS = Phrase("{count}-day", "{count} 天")
    WINDOW_HOURS = Phrase("{count}-hour", "{count} 小时")
    WINDOW_MINUTES = Phrase("{count}-minute", "{count} 分钟")
    WINDOW_UNKNOWN = Phrase("Limit", "限额")
    WINDOW_USED = Phrase("{percent}% used", "已用 {percent}%")
    WINDOW_WAS_USED = Phrase("{percent}% used as of {time}", "截至 {time} 已用 {percent}%")
    WINDOW_RESETS = Phrase("resets {time}", "{time} 重置")
    WINDOW_HAS_RESET = Phrase("has reset", "已重置")
    LIMITS_UNREAD = Phrase(
        "{agent} could not look up its plan limits just now. Try again in a moment.",
        "{agent} 暂时查不到最新的套餐限额，请稍后再试。",
    )

    # What is not known
    NOT_REPORTED = Phrase("Not reported by {agent}: {what}.", "{agent} 未提供：{what}。")
    MISSING_CONTEXT = Phrase("context", "上下文用量")
    MISSING_TOKENS = Phrase("tokens", "token 用量")
    MISSING_COST = Phrase("cost", "费用")
    MISSING_LIMITS = Phrase("plan limits", "套餐限额")

    # The warning
    CONTEXT_NEARLY_FULL = Phrase(
        "{agent}'s context is {percent}% full, so it may soon forget earlier details.",
        "{agent} 的上下文已用 {percent}%，可能很快会忘记较早的细节。",
    )
    CONTEXT_CURE_COMPACT = Phrase(
        "Compact the thread to go on from a summary, or start a new one.",
        "可以把线程压缩成摘要后继续，或新建线程。",
    )
    CONTEXT_CURE_NEW = Phrase("Start a new thread for your next topic.", "换话题时，建议新建线程。")
    COMPACT_THREAD = Phrase("Compact current thread", "压缩当前线程")
    START_NEW_THREAD = Phrase("New thread", "新建线程")
