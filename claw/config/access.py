"""The rules that tie `access` and `maxAccess` to `sandbox`, `network` and the keys that depend on them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from claw.config.reader import Section
from claw.core.access import AccessLevel, is_wider
from claw.core.turns import SANDBOX_AT, Workspace
from claw.texts.phrase import Phrase

_LIFTS_SANDBOX = Phrase(
    "is {value}, which lets a chat run anything as you. Choose {others}, or put "
    '"allowDangerFullAccess": true at the top level of the config file',
    '是 {value}，对话将能以你的身份运行任何命令。请调低，或在文件顶层写上 "allowDangerFullAccess": true',
)
_NEEDS_DEVELOP = Phrase(
    'would not apply, because network opens the whole network; replace network with "access": "develop"',
    '不会生效，因为 network 已开放整个网络。请把 network 换成 "access": "develop"',
)


def settle_access(
    section: Section, fields: dict[str, Any], inherited: Mapping[str, Any], *, allow_full_access: bool
) -> None:
    """Reject the values that conflict, and complete the fields that say what an agent may do.

    `fields` were read from `section`, which is the top level or a project. For a project, `inherited` are the
    top level's fields, once they have been settled.
    """
    workspace, above = fields.setdefault("workspace", {}), inherited.get("workspace", {})
    if not allow_full_access:
        _reject_full_access(section, fields)
    if level := workspace.get("access"):
        _reject_conflicts(section, workspace, level)
    elif level := above.get("access"):
        if workspace.get("sandbox", SANDBOX_AT[level]) != SANDBOX_AT[level]:  # the project's own word decides
            level = _level_of(workspace)
    else:
        workspace |= {key: above[key] for key in ("sandbox", "network") if key in above} | workspace
    if level:
        workspace |= _implied_by(level)
    _settle_ceiling(section, fields, inherited.get("max_access"))
    if fields.get("allow_hosts") is not None and workspace.get("network") and not level:
        section.reject("allowHosts", *_NEEDS_DEVELOP)


def _settle_ceiling(section: Section, fields: dict[str, Any], inherited: AccessLevel | None) -> None:
    start, own = _level_of(fields["workspace"]), fields.get("max_access")
    if (ceiling := own or inherited) is None:
        return
    fields["max_access"] = ceiling
    if is_wider(start, ceiling):
        where, cure = ("", "raise it") if own else (" at the top level", "give the project its own")
        problem = f"is {ceiling}{where}, but chats start at {start}; {cure}, or set access to {ceiling}"
        whose, advice = ("", "请调高上限") if own else ("沿用默认项目的上限，", "请为这个项目单独设置上限")
        chinese = f"{whose}是 {ceiling}，低于起始权限 {start}。{advice}，或把起始权限改为 {ceiling}"
        section.reject("maxAccess", problem, chinese)


def _reject_full_access(section: Section, fields: Mapping[str, Any]) -> None:
    def reject(key: str, **values: str) -> None:
        section.reject(key, *(text.format(**values) for text in _LIFTS_SANDBOX))

    workspace = fields["workspace"]
    for key, level in (("access", workspace.get("access")), ("maxAccess", fields.get("max_access"))):
        if level == "full":
            reject(key, value=level, others="develop, edit or read")
    if (sandbox := workspace.get("sandbox")) == "danger-full-access":
        reject("sandbox", value=sandbox, others="workspace-write or read-only")


def _reject_conflicts(section: Section, workspace: Mapping[str, Any], level: AccessLevel) -> None:
    for key, implied in _implied_by(level).items():
        if workspace.get(key, implied) != implied:
            value = str(workspace[key]).lower()
            section.reject(
                key,
                f"is {value}, which conflicts with access {level}; remove one of the two",
                f"是 {value}，与权限 {level} 冲突，请去掉其中一个",
            )


def _implied_by(level: AccessLevel) -> dict[str, object]:
    workspace = Workspace(Path()).at(level)
    return {"access": level, "sandbox": workspace.sandbox, "network": workspace.network}


def _level_of(workspace: Mapping[str, Any]) -> AccessLevel:
    return Workspace(**{**workspace, "folder": Path()}).level
