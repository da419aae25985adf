"""Settings under which a test of any method takes no time."""

from gibcore.models.registry import METHODS

# The other rivals leave the same arrays as a GCN or DGI, whose pages are drawn.
DRAWN = [name for name, method in METHODS.items() if not method.rival or name == "kmeans"]


def quick(method):
    fields = METHODS[method].settings.model_fields if METHODS[method].rival else {}
    small = {"width": 16, "rounds": 2, "additions": 2, "removals": 2, "nearest": 3}
    return {name: value for name, value in small.items() if name in fields}


def in_batches(method, size):
    """No settings, if the method takes no mini-batches."""
    settings = METHODS[method].settings
    taken = "batch_size" in settings.model_fields and "batch_size" not in settings().unused()
    return {"batch_size": size} if taken else {}
