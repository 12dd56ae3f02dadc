"""Who gets in."""

from claw.texts.phrase import Phrase


class GateTexts:
    STRANGER = Phrase(
        "This bot is private. If it is yours, run `claw pair {account}` on its machine "
        "and send me `/pair <code>`.",
        "这是私人机器人。如果它是你的，请在它所在的电脑上运行 `claw pair {account}`，"
        "再给我发送 `/pair <配对码>`。",
    )
    PAIRED = Phrase("Paired. Send me a task, or /help.", "配对成功。现在可以给我发任务，或发送 /help。")
    ALREADY_PAIRED = Phrase(
        "You already have access. Send me a task, or /help.",
        "你已有权限。请发任务，或发送 /help。",
    )
    WRONG_CODE = Phrase(
        "That code is wrong, used, expired or for another account. "
        "Run `claw pair {account}` for a fresh one.",
        "配对码有误、已使用、已过期或属于其他账号。请运行 `claw pair {account}` 获取新的配对码。",
    )
    NO_MORE_GUESSES = Phrase(
        "Too many wrong codes. Run `claw pair {account}` for a fresh one, or wait an hour.",
        "输错次数过多。请运行 `claw pair {account}` 获取新的配对码，或一小时后再试。",
    )
    REVOKED = Phrase(
        "Not run: the sender's access was revoked while the message waited.",
        "未执行：这条消息排队期间，发送者的权限已被撤销。",
    )
    EXPIRED = Phrase(
        "I was offline. Messages from {time} on that waited longer than {minutes} min were not run. "
        "Send again what you still need.",
        "我之前不在线。{time} 起等待超过 {minutes} 分钟的消息没有执行，仍然需要的请重新发送。",
    )
