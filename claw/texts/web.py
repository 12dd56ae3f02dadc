"""What the web chat's routes tell the page. Only `claw.web` imports it, so it is no part of `Say`."""

from claw.texts.phrase import Phrase


class WebTexts:
    """The refusals that a user of the page can meet, and the notes in a chat's header."""

    NO_SUCH_CHAT = Phrase(
        "There is no such chat. It may have been deleted.", "没有这个对话，它可能已被删除。"
    )
    TOO_MANY_CHATS = Phrase(
        "There are {limit} chats, which is the limit. Delete one first.",
        "对话已达 {limit} 个的上限，请先删除一个。",
    )
    TITLE_TOO_LONG = Phrase(
        "A title can have {limit} characters. Shorten it.", "标题最多 {limit} 个字符，请缩短一些。"
    )
    QUERY_TOO_LONG = Phrase(
        "A search can have {limit} characters. Shorten it.", "搜索内容最多 {limit} 个字符，请缩短一些。"
    )
    STILL_DELETING = Phrase(
        "Too many deleted chats are still being stopped. Try again in a moment.",
        "还有很多已删除的对话正在停止，请稍后再试。",
    )
    BODY_TOO_LARGE = Phrase(
        "The request is over {limit} KiB. Send less at a time.", "内容超过 {limit} KiB，请分几次发送。"
    )
    NAME_TOO_LONG = Phrase(
        "The file's name is over {limit} characters. Rename it.", "文件名超过 {limit} 个字符，请改名后再发。"
    )
    FILE_TOO_LARGE = Phrase(
        "The file is over {limit} MiB. Send a smaller one.", "文件超过 {limit} MiB，请发送较小的文件。"
    )
    FILE_NOT_SAVED = Phrase("claw could not save the file: {why}.", "claw 无法保存文件：{why}。")
    UPLOAD_EXPIRED = Phrase(
        "The upload of {name} has expired. Attach it again.", "上传的 {name} 已过期，请重新添加。"
    )
    WAITED_TOO_LONG = Phrase(
        "That message had waited too long, so it was not sent. Send it again if you still want it.",
        "这条消息等待过久，没有发出。如果仍然需要，请重新发送。",
    )
    BUG = Phrase(
        "claw failed to answer; `claw logs` says where.", "claw 未能响应，`claw logs` 中有详细记录。"
    )

    STOP_IS_LATE = Phrase(
        "The task that you wanted to stop had already ended, so nothing was stopped.",
        "你想停止的任务已经结束，因此没有停止任何任务。",
    )
    NOBODY_MAY_STOP = Phrase(
        "That account has no user left, so only `claw restart` can stop this task.",
        "该账号已没有用户，只能用 `claw restart` 停止这个任务。",
    )
    STOP_NOT_RECORDED = Phrase(
        "claw is stopping the task, but cannot record that now. `claw status` says why.",
        "claw 正在停止任务，但暂时无法记录。`claw status` 会说明原因。",
    )
    NO_SUCH_SCHEDULE = Phrase(
        "There is no such schedule. It may have been deleted.", "没有这个定时任务，它可能已被删除。"
    )

    MORE_AGENTS = Phrase("You can enable other agents in Settings.", "可在“设置”中启用其他智能体。")
    MORE_PROJECTS = Phrase("You can add projects in Settings.", "可在“设置”中添加项目。")
    DEFAULT_MODEL = Phrase("Default", "默认")
    HAS_NO_MODELS = Phrase("{agent} has no models to choose from.", "{agent} 没有可选的模型。")
    ACCESS_IS_CAPPED = Phrase(
        "This project allows `{ceiling}` at most. You can change that in Settings.",
        "此项目最高允许 `{ceiling}`，可在“设置”中更改。",
    )
    IN_PROJECTS_FOLDER = Phrase("in the project's own folder", "位于项目目录")
    BRANCHES_GET_FOLDERS = Phrase(
        "On another branch, this chat works in a folder of its own.",
        "切换到其他分支后，本对话会在单独的目录中工作。",
    )
