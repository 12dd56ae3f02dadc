"""What claw says when a bot's set-up by a QR code goes wrong, on any service."""

from claw.texts.phrase import Phrase

EXPIRED = Phrase("The QR code has expired. Start again for a new one.", "二维码已过期。请重新获取。")
DECLINED = Phrase(
    "The scan was declined on the phone, or your organization does not allow it.",
    "扫码在手机上被拒绝了，或者你所在的组织不允许这样做。",
)
REFUSED = Phrase(
    "The service refused the scan ({why}). Try again later.", "对方服务拒绝了这次扫码（{why}）。请稍后再试。"
)
UNUSABLE = Phrase(
    "The service gave an answer that claw cannot use. Try again, or update claw.",
    "对方服务返回的内容 claw 无法使用。请重试，或升级 claw。",
)
NOT_WORKING_YET = Phrase(
    "The scan worked, but the bot does not answer yet. It may need an admin's approval. {why}",
    "扫码已成功，但机器人暂时还不能用，可能需要管理员审批。{why}",
)
STILL_DISABLED = Phrase(
    "This account is disabled. Switch it on in Settings, or run `claw config unset {key}.disabled`.",
    "这个账号目前是停用的。请在“设置”里启用，或运行 `claw config unset {key}.disabled`。",
)
