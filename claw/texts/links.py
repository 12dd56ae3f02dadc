"""What a link adds to a message."""

from claw.texts.phrase import Phrase


class LinkTexts:
    """What a link says by itself, such as a note on a message that it had to change."""

    MASKED_FOR_AUDIT = Phrase(
        "Feishu's audit refused the original, so {mask} hides part of each email address or personal number.",
        "原文未通过飞书审查，因此邮箱地址和个人号码的一部分已用 {mask} 隐去。",
    )
    TEXT_IS_HIDDEN = Phrase(
        "Here I can read only messages that mention me, and not my role of the same name. Send it again with "
        "a mention. To change that, see `claw doctor`.",
        "在这里我只能读到 @ 我的消息，@ 同名的身份组不算。请 @ 我后再发一次。"
        "如需更改，请看 `claw doctor` 的提示。",
    )
    TAKEN_AS_ANSWER = Phrase(
        "This was passed to the agent as the answer to its question.", "这条消息已作为回答交给智能体。"
    )
