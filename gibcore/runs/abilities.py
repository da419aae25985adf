"""What a run cannot give, and why, in words for its user."""

from typing import NamedTuple

from gibcore.models import registry
from gibcore.runs import code
from gibcore.runs.records import Record, Spec

AGAIN = "An earlier release made this run, and stored too little for that. Train it again."


class Kind(NamedTuple):
    """What a result says of its method, so that it can be shown without it."""

    title: str
    label_free: bool
    abilities: list[str]  # of explanations, model and transfer; each runs the model again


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


def lacking(record: Record, ability: str) -> str:
    """Nothing if the run has an array or one of these: explanations, final, model, transfer or weights."""
    spec, summary, (_, label_free, able) = record.spec, record.summary, kind(record)
    arrays, facts, earlier = summary["arrays"], summary["facts"], "format" not in summary
    only_default = "only the default MLGIB's logits are sums over edges"

    if ability in arrays:
        return ""
    if ability in ("final", "explanations") and "predictions" not in arrays:
        ability = "predictions"
    match ability:
        case "explanations" if ability not in able:
            return f"Run {record.id} has no explanations: {only_default}."
        case "transfer" if ability not in able:
            return (
                f"Run {record.id} cannot be applied to another graph: what {spec.method} learned belongs to "
                "this one. The default MLGIB, SGIB and the contrastive baselines can be."
            )
        case "model" if ability not in able:
            return (
                f"The model of run {record.id} cannot be run again: {spec.method} keeps too little for that."
            )
        case "final" if not earlier or (spec.settings.get("inputs") == "raw" and "transfer" not in able):
            return ""  # its method makes no final pass, as when no label is an input
        case "explanations" | "final" | "model" | "transfer" if earlier:
            return AGAIN
        case "transfer" if label_free and not facts["features"]:
            return f"Run {record.id} cannot embed new nodes: its graph has no features to place them by."
        case "explanations" | "model" | "transfer":
            return (why := model_gone(record)) and f"Run {record.id} needs its model for that. {why}"
        case "weights":
            learned = summary["epochs"] or spec.source
            return "" if learned else f"Run {record.id} has no weights: {spec.method} learns none."
        case "predictions":
            why = facts.get("unscored", "Its graph has no training labels.")
            return f"Run {record.id} has no predictions. {why}"
        case "probability":
            return f"Run {record.id} has no edge values: {spec.method} does not weight edges; mlgib does."
        case "network_lift":
            return (
                f"Run {record.id} has no table of networks: that needs several networks, and {only_default}."
            )
    return f"Run {record.id} has no {ability}: its method makes none."
