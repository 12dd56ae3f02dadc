import sys  # TEMPORARY: this whole file

from claw.store import access
from claw.store.access import CODE_LIFETIME as CODE_LIFETIME

sys.modules[__name__] = access
