# TEMPORARY: this whole file
from claw.service.status import Owner as Owner
