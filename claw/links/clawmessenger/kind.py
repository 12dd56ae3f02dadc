"""The description of ClawMessenger. It imports the link itself only when the account has been set up."""

from claw.config.file import update_config
from claw.config.settings import CLAWMESSENGER, Settings
from claw.links.description import AccountLink


class ClawMessengerKind:
    """The `LinkKind` of ClawMessenger, which has at most one account.

    Its keys stand at the top level of the config file, so `claw.config.keys` declares them.
    Its abilities depend on those keys, so the link works them out.
    """

    def make_links(self, settings: Settings) -> list[AccountLink]:
        account = settings.clawmessenger
        if not account.is_served:
            return []
        from claw.links.clawmessenger.link import ClawMessengerLink

        def save_token(token: str) -> None:
            update_config(settings.paths.config, {"token": token})

        link = ClawMessengerLink(account, save_token)
        return [
            AccountLink(
                account=CLAWMESSENGER,
                link=link,
                allow_from=account.allow_from,
                coordinator=account.coordinator_id,
                owner=account.owner or None,
                download=link.download,
                node_id=lambda: link.node_id,
                warning=lambda: link.service.warning,
            )
        ]


CLAWMESSENGER_KIND = ClawMessengerKind()
