"""Loading settings as the commands do, with the real kinds of channel."""

import json

from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.links.kinds import CHANNEL_KINDS


def load_file(config, document=None, **environ):
    """The settings of a config file, which is first written if there is a `document`."""
    if document is not None:
        config.write_text(json.dumps(document))
    return load_settings(Paths(config), environ, CHANNEL_KINDS)
