"""The baselines' presets."""

from gibcore.models.method import AS_DGI, AS_GCN, AS_GRACE, PLAIN, UNSMOOTHED, Method
from gibcore.models.rivals.settings import RIVALS
from gibcore.training import settings as s

# fmt: off
BASELINES = {
    "vote": Method(
        "Neighbour vote", "Baseline: the share of a node's neighbours that carry each training label.",
        s.Settings, "gibcore.models.baselines.propagation:NeighbourVote"),
    "propagation": Method(
        "Label propagation", "Baseline: spreads the training labels along edges (Zhou et al., 2004).",
        s.PropagationSettings, "gibcore.models.baselines.propagation:LabelSpreading"),
    "walk": Method(
        "Random walk", "Baseline: a weighted random walk with restart from each label's members.",
        s.PropagationSettings, "gibcore.models.baselines.propagation:RandomWalk"),
    "adjacency": Method(
        "Logistic regression on adjacency rows",
        "Baseline: a linear model of who a node's neighbours are, as in GenePlexus.",
        s.Settings, "gibcore.models.baselines.propagation:AdjacencyLogistic"),
    "logistic": Method(
        "Logistic regression", "Baseline: a linear model of each node's own inputs.",
        s.LinearSettings, "gibcore.models.baselines.tasks:MLP", paper=AS_GCN),
    "mlp": Method(
        "MLP", "Baseline: a neural network on each node's own inputs, with no messages.",
        s.ClassifierSettings, "gibcore.models.baselines.tasks:MLP", paper=PLAIN),
    "gcn": Method(
        "GCN", "Baseline: weights neighbours by edge weight and degree alone (Kipf and Welling, 2017).",
        s.ClassifierSettings, "gibcore.models.baselines.tasks:GCN", paper=AS_GCN),
    "gcn-reliability": Method(
        "GCN + reliability", "Baseline for noisy graphs: a GCN that discounts edges which look random.",
        s.ClassifierSettings, "gibcore.models.baselines.tasks:ReliableGCN", paper=AS_GCN),
    "gat": Method(
        "GAT", "Baseline: learns attention over neighbours (Veličković et al., 2018).",
        s.ClassifierSettings, "gibcore.models.baselines.tasks:GAT", paper=PLAIN),
    "gib": Method(
        "GIB", "Baseline: attention with sampled neighbours and Gaussian states (Wu et al., 2020).",
        s.MixtureSettings, "gibcore.models.baselines.tasks:GIB", paper=PLAIN),
    "dgi": Method(
        "DGI", "Label-free baseline: contrasts nodes with a summary of the graph (Veličković et al., 2019).",
        s.ViewSettings, "gibcore.models.baselines.tasks:DGI", needs_labels=False,
        default={**AS_DGI, "drop_edges": 0}, paper={**UNSMOOTHED, "patience": 50}),
    "dgi-dropedge": Method(
        "DGI + DropEdge", "Label-free baseline: DGI with edges dropped at random in each step.",
        s.ViewSettings, "gibcore.models.baselines.tasks:DGI", needs_labels=False,
        default={**AS_DGI, "drop_edges": 0.2}, paper={**UNSMOOTHED, "patience": 50}),
    "grace": Method(
        "GRACE", "Label-free baseline: contrasts each node with the others in two views (Zhu et al., 2020).",
        s.ViewSettings, "gibcore.models.baselines.tasks:GRACE", needs_labels=False,
        default=AS_GRACE, paper=UNSMOOTHED),
    **RIVALS,
}
# fmt: on
