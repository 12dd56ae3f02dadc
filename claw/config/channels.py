"""An IM account under `channels`."""

from msgspec import Struct


class Channel(Struct, frozen=True):
    kind: str
    name: str
    api_url: str  # without a final slash
    allow_from: tuple[str, ...] = ()
    token: str = ""
    app_id: str = ""
    app_secret: str = ""

    @property
    def account(self) -> str:
        return f"{self.kind}:{self.name}"

    def __repr__(self) -> str:
        return f"Channel({self.account})"
