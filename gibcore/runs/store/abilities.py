"""What a run cannot give, and why, in words for its user."""

from gibcore.models import registry
from gibcore.models.method import Kind
from gibcore.runs.store import code
from gibcore.runs.store.records import Record, Spec

AGAIN = "An earlier release made this run, and stored too little for that. Train it again."


def kind(record: Record) -> Kind:
    if "method" in record.summary:
        return Kind(**record.summary["method"])
    # Releases up to 0.2.0 did not say, but had only built-in methods.
    method = registry.BUILT_IN.get(name := record.spec.method)
    title, label_free = (method.title, not method.needs_labels) if method else (name, False)
    if name == "mlgib" and record.spec.settings.get("scoring") == "overlap":
        return Kind(title, False, ["explanations", "model", "transfer"])
    return Kind(title, label_free, ["transfer" if label_free else "model"])


def unrepeatable(spec: Spec) -> str:
    """Why no run of this method can be trained or resumed, if none can."""
    return "" if spec.method in registry.METHODS else str(registry.not_installed(spec.method))


def model_gone(record: Record) -> str:
    """Why the code that could run this model again is not at hand, if it isn't."""
    if why := unrepeatable(record.spec):
        return why
    if code.own_edited(record.spec.method, record.spec.code):
        return f"The code of {record.spec.method} has changed since. Undo the change, or train again."
    return ""


def lost(record: Record, ability: str) -> str:
    """Why a run lacks what its method can give: an earlier release made it, or the method's code is gone."""
    earlier = "format" not in record.summary
    if ability == "final" and earlier and ability not in record.summary["arrays"]:
        read_no_labels = (
            record.spec.settings.get("inputs") == "raw" and "transfer" not in kind(record).abilities
        )
        return "" if read_no_labels else AGAIN
    if ability in ("explanations", "model", "transfer"):
        if earlier:
            return AGAIN
        return (why := model_gone(record)) and f"Run {record.id} needs its model for that. {why}"
    return ""
