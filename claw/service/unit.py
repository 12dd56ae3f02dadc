# TEMPORARY: this whole file
from claw.service.systemd import HEADER as HEADER
from claw.service.systemd import unit_text as unit_text
