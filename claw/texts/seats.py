"""Why a roundtable cannot start with the agents or the topic that were typed, in a chat or a terminal."""

from claw.texts.phrase import Phrase


class SeatTexts:
    """The reasons that `claw.config.seats.CannotSeat` carries."""

    UNKNOWN_AGENT = Phrase(
        'There is no agent "{name}". Choose from: {agents}.',
        "没有名为“{name}”的智能体。可以选择：{agents}。",
    )
    AGENT_DISABLED = Phrase(
        '"{name}" is disabled. Enable it with `claw agents enable {name}`.',
        "“{name}”未启用。请运行 `claw agents enable {name}`。",
    )
    AGENT_CAN_WRITE = Phrase(
        'claw cannot stop "{name}" from changing files, so it gets no seat. Choose from: {agents}.',
        "claw 无法阻止“{name}”修改文件，因此它不能参加圆桌。可以选择：{agents}。",
    )
    MODEL_NOT_ALLOWED = Phrase(
        'The model "{model}" is not allowed. Add it to `models` in the config file.',
        "不允许使用模型“{model}”。请把它加入配置文件的 `models`。",
    )
    WRONG_SEAT_COUNT = Phrase(
        "A roundtable needs {least} to {most} participants.", "圆桌需要 {least} 到 {most} 位参与者。"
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
