"""Which columns of a run's history are drawn as curves, and what each means."""

from collections.abc import Iterable

from gibcore.evaluation.glossary import CURVES, Term

# fmt: off
FURTHER_TERMS = {
    "selection": Term("Selection", "The error in choosing the neighbours that share a node's labels."),
    "forecast": Term("Forecast", "How far each edge's variance is from the true error of its message."),
    "contrast": Term("Contrast", "How far the nodes' states are from their labels' prototypes."),
    "focal": Term("Focal loss", "The decoder's error, with more weight on rare and hard labels."),
    "features": Term("Feature term", "The error in telling a neighbourhood's features from random nodes'."),
    "edges": Term("Edge term", "The error in telling a node's neighbours from random nodes."),
}
# fmt: on
NO_CURVES = ("epoch", "seconds", "score", "val_bce")


def curve_terms(columns: Iterable[str]) -> dict[str, Term]:
    """Scores and every term of the loss. A user's own method may have terms that we know only by name."""
    drawn, known = [name for name in columns if name not in NO_CURVES], CURVES | FURTHER_TERMS
    own = {name: Term(name, "A figure that this method reports.") for name in drawn if name not in known}
    return {name: term for name, term in known.items() if name in drawn} | own
