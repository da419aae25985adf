"""The dispatcher's process."""

import sys
from contextlib import suppress

from filelock import Timeout

from gibcore.errors import GibError
from gibcore.runs.queue.dispatcher import dispatch

with suppress(Timeout, GibError):
    dispatch(*sys.argv[1:])
