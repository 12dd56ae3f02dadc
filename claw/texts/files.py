"""What the bot says about files that come in and go out."""

from claw.texts.phrase import Phrase

# How each refusal by the `safe` setting ends.
_TO_ALLOW = Phrase(
    "To take any file, set `attachments` to `any` for this account in claw's config file.",
    "如需接收任意文件，请在 claw 的配置文件中把此账号的 `attachments` 设为 `any`。",
)


class FileTexts:
    """Pending files, and why a file was not taken or not sent."""

    UNNAMED = Phrase("(unnamed file)", "（未命名文件）")
    FILES_PENDING = Phrase(
        "Got {names}, to go with your next message.", "已收到 {names}，将随你的下一条消息一起处理。"
    )
    FILES_DROPPED = Phrase("Waiting files discarded: {count}.", "已丢弃 {count} 个暂存的文件。")
    SENDER_REVOKED = Phrase(
        "The sender lost access while this message was waiting.", "这条消息排队期间，发送者的权限已被撤销。"
    )
    FILES_GONE = Phrase(
        "I no longer have {names}, because files are kept only for a while.",
        "文件只保留一段时间，{names} 已被清理。",
    )
    TOO_MANY_FILES = Phrase(
        "No room for {names}. A task takes up to {limit} files, and {pending} are already waiting. "
        "Send fewer, or discard the waiting ones with /stop.",
        "无法接收 {names}。每个任务最多 {limit} 个文件，现已暂存 {pending} 个。请少发几个，"
        "或用 /stop 丢弃暂存的文件。",
    )
    QUOTE_LEFT_OUT = Phrase(
        "I left out the quoted {names}, because its sender has no access. Send it yourself if it is needed.",
        "引用的 {names} 未被采用，因为它的发送者没有权限。如有需要，请你自己发送该文件。",
    )
    COMMAND_TAKES_NO_FILES = Phrase(
        "A command takes no files, so I left them out. Send them again by themselves, or with a task.",
        "命令不能附带文件，文件未被接收。请单独发送，或随任务一起发送。",
    )
    FILE_NOT_SENT = Phrase(
        "The chat service did not take {name} (code {code}). Try /get again, or ask for a smaller file.",
        "聊天服务没有接收 {name}（错误码 {code}）。请再用 /get 试一次，或改要一个更小的文件。",
    )
    FILE_TOO_LARGE_FOR_IM = Phrase(
        "{name} is too large for this chat service ({size:.1f} MB). Ask for it compressed, or in parts.",
        "{name} 太大（{size:.1f} MB），聊天服务不接收。可以让我压缩或拆分后再发。",
    )
    FILES_NOT_PERMITTED = Phrase(
        "I was not allowed to send {name}. Check the bot's permission to attach files here, then use /get.",
        "没有权限发送 {name}。请确认机器人可以在这里发送文件，然后用 /get 获取。",
    )
    COPY_GONE = Phrase(
        "My copy of {name} was deleted before I could send it. Ask for it again, or use /get.",
        "{name} 的副本在发出前已被清理。请重新索取，或使用 /get。",
    )

    DIFF_LEFT_HIDDEN = Phrase(
        "I left out changes to files that are claw's own, or that the `hide` setting lists. "
        "See them on claw's machine.",
        "已略去部分文件的改动，因为它们是 claw 自己的文件，或列在 `hide` 设置中。"
        "请在 claw 所在的电脑上查看。",
    )
    DIFF_LEFT_OWNER_ONLY = Phrase(
        "I left out changes to files that often hold secrets, such as `.env`. Only the owner can see those.",
        "已略去 `.env` 等常含密钥的文件的改动，只有所有者可以查看。",
    )

    # One phrase for each `Refusal`
    BAD_NAME = Phrase(
        "{name} was refused, because this account's `safe` setting takes no name with a path or hidden "
        "characters in it{detail}. " + _TO_ALLOW.english,
        "已拒收 {name}，因为此账号的 `safe` 设置不接收含有路径或隐藏字符的文件名{detail}。"
        + _TO_ALLOW.chinese,
    )
    BAD_TYPE = Phrase(
        "{name} was refused, because this account's `safe` setting takes no programs or installers{detail}. "
        + _TO_ALLOW.english,
        "已拒收 {name}，因为此账号的 `safe` 设置不接收可执行程序或安装包{detail}。" + _TO_ALLOW.chinese,
    )
    IS_CODE = Phrase(
        "{name} was refused, because this account's `safe` setting takes no scripts, SVG or HTML{detail}. "
        "You can paste the code as text. " + _TO_ALLOW.english,
        "已拒收 {name}，因为此账号的 `safe` 设置不接收脚本、SVG 或 HTML{detail}。"
        "你可以把代码作为文字粘贴发送。" + _TO_ALLOW.chinese,
    )
    WRONG_CONTENT = Phrase(
        "{name} was refused, because its content does not match its extension{detail}. "
        "Save it in that format and send it again.",
        "已拒收 {name}，因为内容与扩展名不符{detail}。请按该格式重新保存后再发送。",
    )
    EMPTY_FILE = Phrase("{name} is empty. Check the file and try again.", "{name} 是空文件。请检查后重试。")
    TOO_LARGE = Phrase(
        "{name} is too large{detail}. Shrink it, or take only the part that matters. "
        "My own limit is {limit} MiB.",
        "{name} 太大{detail}。请缩小文件，或只取需要的部分。我这边的上限是 {limit} MiB。",
    )
    TOO_SLOW = Phrase(
        "{name} took too long to arrive{detail}. Try again, or use a smaller file.",
        "{name} 传输超时{detail}。请重试，或换一个更小的文件。",
    )
    BAD_URL = Phrase(
        "{name} was not downloaded, because its address is not plain HTTPS{detail}. Upload the file itself.",
        "未下载 {name}，因为它的地址不是普通的 HTTPS 地址{detail}。请直接上传文件。",
    )
    NOT_PUBLIC = Phrase(
        "{name} was not downloaded, because its address is not on the public internet{detail}. "
        "Upload the file itself.",
        "未下载 {name}，因为它的地址不在公网上{detail}。请直接上传文件。",
    )
    FAKE_IP = Phrase(
        "{name} was not downloaded. "
        "Its host{detail} resolves to 198.18.0.0/15, which means that fake-IP DNS is on. "
        "In Clash on claw's machine, add the host to `dns.fake-ip-filter`, or set `dns.enhanced-mode` to "
        "`redir-host`. Then send it again.",
        "未下载 {name}。它的域名{detail}被解析到 198.18.0.0/15，说明开启了 fake-IP DNS。"
        "请在 claw 所在电脑的 Clash 中把该域名加入 `dns.fake-ip-filter`，"
        "或把 `dns.enhanced-mode` 改为 `redir-host`，然后重新发送。",
    )
    DOWNLOAD_FAILED = Phrase(
        "{name} could not be downloaded{detail}. Send it again. If that fails, check claw's network.",
        "{name} 下载失败{detail}。请重新发送；若仍失败，请检查 claw 的网络。",
    )
    NO_ROOM = Phrase(
        "I have no room for {name}{detail}. Free some disk space on claw's machine, or try again later.",
        "没有空间保存 {name}{detail}。请清理 claw 所在电脑的磁盘，或稍后重试。",
    )
    NO_SUCH_FILE = Phrase(
        "I cannot find or read {name}{detail}. Give its path from the project's folder, which /status shows.",
        "找不到或无法读取 {name}{detail}。请给出相对于项目目录的路径，项目目录见 /status。",
    )
    NOT_A_FILE = Phrase(
        "{name} is not an ordinary file{detail}. Name one file, or ask the agent to zip a folder first.",
        "{name} 不是普通文件{detail}。请指定单个文件，或先让智能体把文件夹打包。",
    )
    OUTSIDE = Phrase(
        "{name} is outside the project and its extra folders, so I cannot send it. Copy it in first.",
        "{name} 不在项目目录或附加目录内，不能发送。请先把它复制进来。",
    )
    OWN_FILE = Phrase(
        "{name} is one of claw's own files, which are never sent. Read it on claw's machine.",
        "{name} 是 claw 自己的文件，不能发送。请在 claw 所在的电脑上查看。",
    )
    HIDDEN_FILE = Phrase(
        "The `hide` setting covers {name}, so I never send it. Read it on claw's machine, or change `hide` "
        "in claw's config file.",
        "{name} 在 `hide` 设置的范围内，不能发送。请在 claw 所在的电脑上查看，"
        "或修改 claw 配置文件中的 `hide`。",
    )
    OWNER_ONLY_FILE = Phrase(
        "Only the bot's owner can get {name}, because such files often hold secrets. Ask the owner for it.",
        "{name} 这类文件常含密钥，只有机器人的所有者可以获取。请向所有者索取。",
    )
    HIDE_TOO_BROAD = Phrase(
        "I sent nothing from {name}, because the `hide` setting matches too many paths to check{detail}. "
        "List their folders instead in claw's config file.",
        "`hide` 设置匹配的路径太多{detail}，无法检查，因此没有发送 {name} 中的内容。"
        "请在 claw 的配置文件中改为列出它们所在的目录。",
    )
    NO_REPOSITORY = Phrase(
        "The project is not a git repository. Run `git init` there, or fetch single files with /get.",
        "项目目录不是 git 仓库。请在其中运行 `git init`，或用 /get 获取单个文件。",
    )
    GIT_FAILED = Phrase(
        "git could not list the changes{detail}. Run `git status` in the project to see why.",
        "git 无法列出改动{detail}。请在项目目录中运行 `git status` 查看原因。",
    )
