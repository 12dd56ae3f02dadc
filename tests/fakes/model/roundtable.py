"""Plays the seats and the host of a local roundtable."""

from __future__ import annotations

import json
from typing import Any

_GOAL = "Reach a recommendation that the user can act on."


def roundtable_request(prompt: str) -> dict[str, Any] | None:
    """The frame in a local roundtable's prompt, or None for any other prompt."""
    for line in reversed(prompt.split("\n")):
        if line.startswith('{"msg_type":"discussion_') and _GOAL in line:
            return json.loads(line)
    return None


def play(frame: dict[str, Any], api: str) -> str:
    """Only Codex is held to a schema, so the others wrap their JSON as real models do."""
    chinese = "Chinese" in frame["goal"]
    if "phase" not in frame:
        return _contribution(frame, chinese)
    decide = _checkpoint if frame["phase"] == "round_summary" else _finish
    text = json.dumps(decide(frame, chinese), ensure_ascii=False)
    return {"responses": text, "messages": f"Here it is:\n\n```json\n{text}\n```"}.get(api, f"Sure. {text}")


def _contribution(frame: dict[str, Any], chinese: bool) -> str:
    role, number, heard = frame["role"]["roleName"], frame["round"], len(frame["priorContributions"])
    notes = [frame["roundFocus"], *(one["content"] for one in frame["userInterjections"])]
    noted = "; ".join(filter(None, notes))
    if chinese:
        return f"作为{role}，第 {number} 轮我已听取 {heard} 条发言。" + (noted and f"已留意：{noted}")
    return f"As {role}, in round {number} I have heard {heard} contributions." + (
        noted and f" Noted: {noted}"
    )


def _checkpoint(frame: dict[str, Any], chinese: bool) -> dict[str, Any]:
    said = [one for one in frame["priorContributions"] if one["round"] == frame["round"]]
    return {
        "action": "checkpoint",
        "memberPositions": [{"memberId": one["memberId"], "position": one["content"][:200]} for one in said],
        "agreements": ["先从小处做起。" if chinese else "Start small."],
        "disagreements": ["是否需要缓存。" if chinese else "Whether a cache is needed."],
        "openQuestions": ["负载有多大？" if chinese else "How large is the load?"],
        "nextFocus": "",
        "recommendation": "continue" if frame["round"] == 1 else "finish",
    }


def _finish(frame: dict[str, Any], chinese: bool) -> dict[str, Any]:
    parts = [f"# {frame['topic']}"]
    for number in range(1, frame["round"] + 1):
        said = [one for one in frame["priorContributions"] if one["round"] == number]
        parts.append(f"## 第 {number} 轮" if chinese else f"## Round {number}")
        parts.append("\n".join(f"- {one['memberId']}: {one['content']}" for one in said))
    parts.append(
        "## 综合方案\n\n先从小处做起，再测量。" if chinese else "## Conclusion\n\nStart small, then measure."
    )
    artifact = {"artifactType": "markdown", "title": "Minutes", "content": "\n\n".join(parts) + "\n"}
    return {"action": "finish", "summary": "Done", "artifact": artifact | {"baseVersion": 0, "final": True}}
