"""What the bot says about voice notes."""

from claw.texts.phrase import Phrase


class VoiceTexts:
    """What was heard, and why nothing was."""

    HEARD = Phrase("I heard: {text}", "听到的内容：{text}")
    DOWNLOADING_MODEL = Phrase(
        "I am downloading the speech model, which happens only once. Your voice note will run after that.",
        "正在下载语音模型，只需下载一次。完成后会处理你的语音。",
    )

    # One phrase for each `Refusal` of a voice note
    NO_TRANSCRIBER = Phrase(
        "I cannot understand voice notes yet. Run `make voice` in claw's folder on its machine.",
        "我还不能识别语音。请在 claw 所在电脑的 claw 目录中运行 `make voice`。",
    )
    NOTHING_HEARD = Phrase(
        "I heard no words in that voice note. Record it again, or type it.",
        "这条语音里没有听到说话声。请重新录制，或改用文字。",
    )
    VOICE_TOO_LONG = Phrase(
        "That voice note is too long{detail}. Send it in shorter parts.", "这条语音太长{detail}。请分段发送。"
    )
    TRANSCRIPTION_FAILED = Phrase(
        "I could not transcribe that voice note{detail}. Try again, or type it.",
        "这条语音识别失败{detail}。请重试，或改用文字。",
    )
