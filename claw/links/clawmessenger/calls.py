# TEMPORARY
from claw.links.clawmessenger.setup import identify_server

identify = identify_server
