"""Mutates JSON lines as JSON. msgspec is compiled, so coverage cannot lead a fuzzer through its syntax."""

import json
import re
from contextlib import suppress

NUMBERS = (0, 1, -1, 2, 3, 401, 429, 2**31, 2**53, 2**63, 2**64, -(2**63) - 1, 10**400, 0.5, 1e308, 1e999)
TEXTS = (
    "",
    " ",
    "\0",
    "\n",
    "\ud83d",
    "😀",
    "中文",
    "＠",
    "\u2005",
    "²",
    "٣",
    "```",
    "/",
    "x" * 300,
    "9" * 99,
)
ODD = (*NUMBERS, *TEXTS, None, True, False, [], {}, "<not UTF-8>")


def lines(*values):
    return "\n".join(json.dumps(value) for value in values).encode()


class Mutator:
    """Makes new inputs by changing the seeds' JSON."""

    def __init__(self, seeds):
        self._known = [slot for seed in seeds for slot in _slots(_parsed(seed))]

    def mutate(self, data, rng):
        """None leaves the input to libFuzzer's own mutations of bytes."""
        values = _parsed(data)
        if not values or rng.random() < 0.2:
            return None
        try:
            self._change(values, rng)
            text = lines(*values).replace(b"Infinity", b"1e999").replace(b"<not UTF-8>", b"\xff")
        except RecursionError:
            return None
        return re.sub(rb'"<nest (\d{1,4})>"', lambda nest: b"[" * int(nest[1]) + b"]" * int(nest[1]), text)

    def _change(self, root, rng):
        parent, key = rng.choice(list(_slots(root)))
        donor, name = rng.choice(self._known)
        value, gift = parent[key], json.loads(json.dumps(donor[name]))
        if (
            isinstance(value, str)
            and value.startswith('{"')
            and (inner := _parsed(value.encode(errors="replace")))
        ):
            self._change(inner, rng)  # JSON in a string
            parent[key] = lines(*inner).decode()
            return
        match rng.randrange(8):
            case 0:
                del parent[key]
            case 1 if isinstance(parent, list):
                parent.insert(rng.randrange(len(parent) + 1), rng.choice([value, gift]))
            case 1 | 2 if isinstance(parent, dict):
                parent[str(name)] = gift
            case 3:
                parent[key] = rng.choice([gift, *(other[key] for other, k in self._known if k == key)])
            case 4 if isinstance(value, str):
                at = rng.randrange(len(value) + 1)
                parent[key] = value[:at] + rng.choice([*TEXTS, str(gift)]) + value[at:]
            case 5:
                depth = rng.choice([33, rng.randrange(900, 1000), 2000])  # around each limit
                parent[key] = rng.choice([f"<nest {depth}>", [value], json.dumps(value)])
            case _:
                parent[key] = rng.choice(ODD)


def _parsed(data):
    with suppress(ValueError, RecursionError):
        return [json.loads(line) for line in data.splitlines()]
    return []


def _slots(value):
    """Each place in a JSON value, as its container and its key."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])
