"""Which queued run starts when, and with what share of the machine. Workers do the training."""

from gibcore.runs.queue.dispatcher import Watch, wake

__all__ = ["Watch", "wake"]
