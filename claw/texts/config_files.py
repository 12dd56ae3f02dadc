"""Why the config file or the profiles file cannot be read or saved."""

from claw.texts.phrase import Phrase


class ConfigFileTexts:
    """Each names the file, and none quotes a value from it."""

    BAD_VERSION = Phrase(
        'version (in {path}) must be a whole number. Write "version": {version}.',
        '{path} 中的 version 必须是整数。请写成 "version": {version}。',
    )
    TOO_NEW = Phrase(
        "{path} has format version {found}, and this claw reads only up to {version}. "
        "Upgrade claw, or pass another file with --config.",
        "{path} 的格式版本是 {found}，而这个 claw 最高只支持 {version}。"
        "请升级 claw，或用 --config 指定其他文件。",
    )
    NO_OBJECT = Phrase(
        "{path} must hold a JSON object, such as {example}.",
        "{path} 的内容必须是 JSON 对象，例如 {example}。",
    )
    TOO_LARGE = Phrase(
        "{path} is over 1 MiB, too large for a config file. Check {named_by}.",
        "{path} 超过了 1 MiB，不像是配置文件。请检查 {named_by}。",
    )
    CANNOT_READ = Phrase(
        "Cannot read {path}: {cause}. Fix that, or check {named_by}.",
        "无法读取 {path}（{cause}）。请解决该问题，或检查 {named_by}。",
    )
    NOT_UTF8 = Phrase(
        "{path} is not UTF-8 text. Save it again as UTF-8.",
        "{path} 不是 UTF-8 文本。请以 UTF-8 编码重新保存。",
    )
    NOT_JSON = Phrase(
        "{path} is not valid JSON at line {line}, column {column}: {cause}. Look at or just before it for a "
        "missing or extra comma, a comment, a ``` fence, a single backslash, or full-width punctuation.",
        "{path} 第 {line} 行第 {column} 列不是有效的 JSON（{cause}）。"
        "请检查该处或它前面是否缺少或多了逗号，或有注释、``` 标记、单个反斜杠、全角标点。",
    )
    TOO_DEEP = Phrase(
        "{path} is nested too deeply or has a number that is too long. Check {named_by}.",
        "{path} 嵌套过深，或含有过长的数字。请检查 {named_by}。",
    )
    KEY_TWICE = Phrase(
        "{path} has the key {key!r} twice, with different values. Keep one of them.",
        "{path} 中的 {key!r} 出现了两次，且值不同。请只保留一个。",
    )
    WOULD_BE_TOO_LARGE = Phrase(
        "{path} would be over 1 MiB, too large for a config file. Nothing was saved.",
        "保存后 {path} 会超过 1 MiB，所以没有保存。",
    )
    LOCKED = Phrase(
        "Cannot save {path}: another process keeps its folder locked. End that, and try again.",
        "无法保存 {path}：另一个进程锁住了它所在的目录。请结束该进程后重试。",
    )
    CANNOT_SAVE = Phrase(
        "Cannot save {path}: {cause}. Make room or allow writing there, or use --config.",
        "无法保存 {path}（{cause}）。请腾出空间或开放写入权限，也可以用 --config 换个位置。",
    )
    GONE = Phrase(
        '{path} is empty or gone. Put it back, or write {{"version": 1}} in it for the defaults.',
        '配置文件 {path} 为空或已丢失。请恢复它；如果想用默认设置，可在其中写入 {{"version": 1}}。',
    )
