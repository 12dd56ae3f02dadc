# TEMPORARY: this whole file
from claw.service.lifecycle import own as own
from claw.service.status import Owner as Owner
from claw.service.status import is_running as is_running
from claw.service.status import read_owner as read_owner
