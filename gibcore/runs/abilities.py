"""What a run cannot give, and why, in words for its user."""

from gibcore.runs.records import Record

AGAIN = "An earlier release made this run, and stored too little for that. Train it again."


def lacking(record: Record, ability: str) -> str:
    """Nothing if the run has an array or one of these: explanations, final, model, transfer or weights."""
    spec, summary = record.spec, record.summary
    arrays, facts, earlier = summary["arrays"], summary["facts"], "format" not in summary
    additive = spec.method == "mlgib" and spec.settings["scoring"] == "overlap"
    label_free = "smoothing" in spec.settings
    only_default = "only the default MLGIB's logits are sums over edges"

    if ability in arrays:
        return ""
    if ability in ("final", "explanations") and "predictions" not in arrays:
        ability = "predictions"
    match ability:
        case "explanations" if not additive:
            return f"Run {record.id} has no explanations: {only_default}."
        case "transfer" if not (additive or label_free):
            return (
                f"Run {record.id} cannot be applied to another graph: what {spec.method} learned belongs to "
                "this one. The default MLGIB and the label-free methods can be."
            )
        case "final" if spec.settings.get("inputs") == "raw" and not (additive or label_free):
            return ""  # no label is an input, so a final pass would change nothing
        case "explanations" | "final" | "model" | "transfer" if earlier:
            return AGAIN
        case "transfer" if label_free and not facts["features"]:
            return f"Run {record.id} cannot embed new nodes: its graph has no features to place them by."
        case "explanations" | "model" | "transfer":
            return ""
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
