"""Fits a frame into a prompt by shortening its long material evenly."""

from bisect import bisect_right
from collections.abc import Mapping

import msgspec

from claw.discussion.values import Invalid

CUT_MARK = "[truncated]"
_SHARED_LISTS = ("priorContributions", "roundSummaries", "userInterjections")
_TEXTS = ("eventSummary", "roleInstructions", "portraitUri", "recommendation_prompt")
_LAST_RESORT = ("hostPrompt", "nickname", "roleName")
_ID_UNITS = 128
_TYPICAL_ROUTE_BYTES = 32


def fit(fields: Mapping[str, object], budget: int) -> str:
    """The frame as JSON of at most `budget` bytes, under the largest common cap on its material that fits.

    The shared lists keep every entry and id. Raises `Invalid` if the rest is too much already.
    """
    fitted = _fit(fields, budget, _TEXTS) or _fit(fields, budget, _TEXTS + _LAST_RESORT)
    if fitted is None:
        raise Invalid("the frame is too large for a prompt, even when shortened")
    return fitted.decode()


def _fit(fields: Mapping[str, object], budget: int, texts: tuple[str, ...]) -> bytes | None:
    def render(cap: int) -> bytes:
        return msgspec.json.encode(_shorten(fields, cap, texts, material=False))

    if len(whole := render(budget)) <= budget:
        return whole
    caps = range(len(CUT_MARK), budget + 1)
    if not caps or len(render(caps[0])) > budget:
        return None
    fitting = bisect_right(caps, budget, key=lambda cap: len(render(cap)))
    return render(caps[fitting - 1])


def _shorten(value: object, cap: int, texts: tuple[str, ...], *, material: bool) -> object:
    if isinstance(value, str):
        return _cut(value, cap) if material else value
    if isinstance(value, list | tuple):
        return [_shorten(item, cap, texts, material=material) for item in value]
    if isinstance(value, dict):
        if not material and isinstance(routes := value.get("models"), list):
            # A candidate's catalog. A cut route would name nothing, so the model gets fewer to choose from.
            value = value | {"models": routes[: cap // _TYPICAL_ROUTE_BYTES]}
        return {
            key: _shorten(item, cap, texts, material=_is_material(key, item, texts, inside=material))
            for key, item in value.items()
        }
    return value


def _is_material(key: str, value: object, texts: tuple[str, ...], *, inside: bool) -> bool:
    if inside:
        is_id = key == "id" or key.endswith(("Id", "_id", "Ids", "_ids"))
        return not is_id or (isinstance(value, str) and len(value) > _ID_UNITS)
    # The kind matters too: a member, whose role is an object, may have any of these names as its id.
    if isinstance(value, str):
        return key in texts
    return key in _SHARED_LISTS and isinstance(value, list | tuple)


def _cut(text: str, cap: int) -> str:
    data = text[: cap + 1].encode()
    if len(data) <= cap:
        return text
    return data[: cap - len(CUT_MARK)].decode(errors="ignore") + CUT_MARK
