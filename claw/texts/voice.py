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
        "I cannot understand voice notes yet. Install speech recognition on claw's machine{detail}. "
        "That needs no restart. Or name a transcription service in the `transcription` setting.",
        "我还不能识别语音。请在 claw 所在的电脑上安装语音识别{detail}，装好即可使用，无需重启。"
        "也可以在 `transcription` 设置中指定一个语音转写服务。",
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


class VoiceCauses:
    """The `{detail}` of the refusals above: a cause and its cure, to go in brackets."""

    BUSY = Phrase("too many voice notes are waiting", "等待识别的语音太多")
    CRASHED = Phrase(
        "speech recognition stopped unexpectedly; the machine may be short of memory",
        "语音识别意外中止，可能是电脑内存不足",
    )
    TOO_SLOW = Phrase(
        "it took too long; a smaller `transcription.model` is faster",
        "耗时过长；在 `transcription.model` 中换用更小的模型会更快",
    )

    # One phrase for each `Problem` of the speech worker
    NOT_INSTALLED = Phrase("run `{command}`", "运行 `{command}`")
    BROKEN_INSTALL = Phrase(
        "the speech libraries do not load; `{python} -c 'import faster_whisper, opencc'` shows why",
        "语音识别库无法加载；运行 `{python} -c 'import faster_whisper, opencc'` 可查看原因",
    )
    NOT_SOUND = Phrase("the file holds no sound that I can read", "文件里没有可读取的声音")
    TOO_LONG = Phrase("the limit is {minutes} minutes", "上限为 {minutes} 分钟")
    NO_DOWNLOAD = Phrase(
        "the speech model could not be downloaded from Hugging Face; where that is blocked, as in China, "
        "start claw with `HF_ENDPOINT` set to a mirror, or name a model's folder in `transcription.folder`",
        "无法从 Hugging Face 下载语音模型；在中国大陆等无法访问的地区，请把 `HF_ENDPOINT` 设为镜像地址后"
        "重启 claw，或在 `transcription.folder` 中指定已下载模型的文件夹",
    )
    NO_SUCH_MODEL = Phrase(
        "Hugging Face has no such model; check `transcription.model`",
        "Hugging Face 上没有这个模型；请检查 `transcription.model`",
    )
    BAD_MODEL = Phrase(
        "the model is damaged or is not Whisper; check the `transcription` setting, or delete `{cache}`",
        "模型已损坏或不是 Whisper 模型；请检查 `transcription` 设置，或删除 `{cache}`",
    )
    CANNOT_SAVE = Phrase(
        "the speech model could not be saved in `{cache}`; make room there, and check its owner",
        "无法把语音模型保存到 `{cache}`；请检查磁盘空间和权限",
    )

    # Of a transcription service
    KEY_REFUSED = Phrase(
        "the service refused the key, HTTP {status}; check `apiKey` or `apiKeyEnv` under `transcription`",
        "转写服务拒绝了密钥，HTTP {status}；请检查 `transcription` 中的 `apiKey` 或 `apiKeyEnv`",
    )
    NOT_FOUND = Phrase(
        "the service has no such address or model, HTTP {status}; check `baseUrl` and `model` under "
        "`transcription`",
        "转写服务没有这个地址或模型，HTTP {status}；请检查 `transcription` 中的 `baseUrl` 和 `model`",
    )
    REQUEST_REFUSED = Phrase(
        "the service refused the sound or the model, HTTP {status}; check `transcription.model`",
        "转写服务不接受这段声音或这个模型，HTTP {status}；请检查 `transcription.model`",
    )
    FORMAT_REFUSED = Phrase(
        "the service refused {format} sound; claw converts it once you run `{command}` on its machine",
        "转写服务不接受 {format} 格式；在 claw 所在的电脑上运行 `{command}` 后，claw 会先转换格式",
    )
    TOO_LARGE = Phrase("the service refused its size, HTTP 413", "转写服务不接受这么大的文件，HTTP 413")
    RATE_LIMITED = Phrase(
        "the service's rate limit or quota is used up, HTTP {status}",
        "已达到转写服务的频率或额度上限，HTTP {status}",
    )
    SERVICE_FAILED = Phrase("the service answered HTTP {status}", "转写服务返回了 HTTP {status}")
    SERVICE_TOO_SLOW = Phrase(
        "the service did not answer within {seconds} seconds", "转写服务在 {seconds} 秒内没有响应"
    )
    UNREACHABLE = Phrase(
        "the call to the service failed: {reason}; check `transcription.baseUrl`",
        "调用转写服务失败：{reason}；请检查 `transcription.baseUrl`",
    )
    NOT_A_TRANSCRIPT = Phrase(
        "the service's reply is not a transcript; check `transcription.baseUrl`",
        "转写服务返回的不是转写结果；请检查 `transcription.baseUrl`",
    )
