"""The name of every figure that is shown, and a sentence on what it means."""

from typing import NamedTuple


class Term(NamedTuple):
    title: str
    about: str


# fmt: off
CLUSTER_SCORES = {
    "nmi": Term("NMI", "How much the k-means clusters tell about the classes, from 0 to 1."),
    "ari": Term("ARI", "Agreement of the k-means clusters with the classes. 0 is chance and 1 is perfect."),
    "cluster_f1": Term("Cluster F1", "Share of nodes in the cluster that is matched to their class."),
}

METRICS = {
    "macro_auc": Term("Macro-AUC", "How often a node with a label outscores one without it, averaged over "
                      "the labels. 0.5 is chance and 1 is perfect."),
    "macro_ap": Term("Macro-AP", "Average precision of each label's ranking, averaged over the labels. "
                     "Chance is the share of nodes that carry a label."),
    "accuracy": Term("Accuracy", "Share of nodes whose most probable class is the true one."),
    "micro_auc": Term("Micro-AUC", "AUC over all node–label pairs at once, so common labels count most."),
    "micro_ap": Term("Micro-AP", "Average precision over all node–label pairs at once."),
    "lrap": Term("LRAP", "For each true label of a node, the share of the labels ranked as high that are "
                 "true as well. 1 is perfect."),
    "ranking_loss": Term("Ranking loss", "How often a false label outranks a true one. Lower is better."),
    "hamming_loss": Term("Hamming loss", "Share of node–label pairs that are wrong at a cut-off of 0.5. "
                         "Lower is better."),
    **{key: Term(f"{term.title} (test)", f"{term.about} Over the test nodes.")
       for key, term in CLUSTER_SCORES.items()},
    **{f"{key}_all": Term(f"{term.title} (all labelled)",
                          f"{term.about} Over all labelled nodes, as papers report it.")
       for key, term in CLUSTER_SCORES.items()},
    "control_auc": Term("Macro-AUC without edges", "That of the control: a ridge regression on each node's "
                        "own features and degree."),
    "graph_gain": Term("Gain over the control", "Macro-AUC minus that of the control without edges."),
    "graph_gain_margin": Term("± at 95%", "The 95% interval of that gain reaches this far to either side."),
    "missing_ap": Term("Hidden-label AP", "A fifth of the annotations are hidden. This is the average "
                       "precision with which they are found again, using the nodes' other labels."),
    "missing_ap_network": Term("Hidden-label AP, network only", "The same without the nodes' other labels."),
    "missing_ap_chance": Term("Hidden-label AP by chance", "The same for guessing."),
    "agreement": Term("Agreement", "How often a neighbour that shares a true label with a node gets a higher "
                      "probability than one that shares none. 0.5 is chance."),
    "noise_rejection": Term("Noise rejection", "How often a real edge gets a higher probability than one "
                            "known to be random. 0.5 is chance."),
    "compression": Term("Information kept", "The bottleneck terms at the best epoch: AIB + HIB in nats, or "
                        "SGIB's node–node bound. Lower is more compressed."),
    "validation": Term("Validation score", "Accuracy on the validation nodes for classes, and otherwise the "
                       "mean of their macro-AUC and macro-AP."),
    "seconds": Term("Seconds", "Time from the loaded graph to the scores, with every resume added."),
}

# These make sense only together, so pages give them a sentence instead of a place among the scores.
IN_CONTEXT = ("control_auc", "graph_gain", "graph_gain_margin", "missing_ap", "missing_ap_network",
              "missing_ap_chance", "agreement", "noise_rejection")

CURVES = {
    "val_macro_auc": Term("Validation macro-AUC", "On nodes that are not trained on. Higher is better."),
    "val_macro_ap": Term("Validation macro-AP", "On nodes that are not trained on. Higher is better."),
    "bce": Term("BCE", "The error of the label probabilities on the training nodes."),
    "aib": Term("AIB", "How far the choice of neighbours is from uniform, in nats, summed over the layers."),
    "hib": Term("HIB", "How much information the messages carry, in nats, summed over the layers."),
    "loss": Term("Loss", "The quantity that training lowers."),
    "node_graph": Term("Node–graph bound", "How well real nodes are told from shuffled ones."),
    "node_node": Term("Node–node bound", "What two views share about a node. The bottleneck lowers it."),
}
# fmt: on

VARIANCE = (
    "Variance is the model's forecast of how wrong a message is about its receiver: the squared distance "
    "between the sender's labels, known or believed, and the receiver's true ones."
)
PUBLISHED_VARIANCE = (
    "In this run, variance is only the noise that the bottleneck puts on a message in training, so don't "
    "read it as confidence."
)
