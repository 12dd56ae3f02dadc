# TEMPORARY: this whole file
from claw.service.logfile import Tail as Tail
