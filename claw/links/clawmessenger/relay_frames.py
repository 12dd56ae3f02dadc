# TEMPORARY
from claw.links.clawmessenger.orders import *  # noqa: F403

CLASSNAME = "command"
