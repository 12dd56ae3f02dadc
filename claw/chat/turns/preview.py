"""A turn as it looks so far, folded from its events."""

from claw.core.keys import MessageRef
from claw.core.outbound import Progress
from claw.core.turns import TextDelta, TextDropped, TokenUsage, ToolActivity, TurnEvent

MAX_TEXT = 200_000  # characters; the preview stops growing there, and the answer still arrives whole
MAX_STEPS = 100  # the latest are kept
SLOWS_AT = 4_000  # characters: each preview sends everything again, so each such stretch adds one more wait


class Preview:
    def __init__(self, ref: MessageRef) -> None:
        self._ref = ref
        self._texts: dict[str, str] = {}
        self._size = 0
        self.step_count = 0
        self._steps: dict[str, ToolActivity] = {}
        self._usage: TokenUsage | None = None

    def take(self, event: TurnEvent) -> bool:
        """Whether the event changed anything."""
        match event:
            case TextDelta(item, text) if self._size < MAX_TEXT:
                self._texts[item] = self._texts.get(item, "") + text
                self._size += len(text)
            case TextDropped(item) if item in self._texts:
                self._size -= len(self._texts.pop(item))
            case ToolActivity():
                self.step_count += event.item not in self._steps
                self._steps[event.item] = event
                if len(self._steps) > MAX_STEPS:
                    del self._steps[next(iter(self._steps))]
            case TokenUsage():
                self._usage = event
            case _:
                return False
        return True

    def snapshot(self) -> Progress:
        text = "\n\n".join(self._texts.values())
        return Progress(self._ref, text=text, steps=tuple(self._steps.values()), usage=self._usage)

    def pause(self, least: float) -> float:
        return least * (1 + self._size // SLOWS_AT)
