"""Figures as printed in the two papers. They come from the authors' own splits and code, not from ours."""

from typing import Any

# Macro-AUC and macro-AP, from Tables 1 and 2 of the MLGIB paper.
_MULTI_LABEL = {
    "GCN": {"pcg": (0.4676, 0.1491), "blogcatalog": (0.4617, 0.0360), "dblp": (0.9485, 0.9049),
            "delve": (0.7110, 0.0699)},
    "GAT": {"pcg": (0.5220, 0.1501), "blogcatalog": (0.5356, 0.0497), "dblp": (0.9501, 0.8901),
            "delve": (0.8931, 0.1050)},
    "GIB": {"pcg": (0.5195, 0.1467), "blogcatalog": (0.5229, 0.0463), "dblp": (0.9478, 0.8868)},
    "MLGIB": {"pcg": (0.6005, 0.2079), "blogcatalog": (0.5627, 0.0691), "dblp": (0.9699, 0.9356),
              "delve": (0.9867, 0.4414)},
    "MLGIB without AIB": {"pcg": (0.5475, 0.1610), "blogcatalog": (0.5116, 0.0427), "dblp": (0.9589, 0.9129),
                          "delve": (0.9493, 0.2578)},
    "MLGIB without HIB": {"pcg": (0.5233, 0.1488), "blogcatalog": (0.5013, 0.0404), "dblp": (0.9458, 0.8861),
                          "delve": (0.8825, 0.1050)},
}  # fmt: skip

# Accuracy in percent, from Tables 2 and 4 of the SGIB paper, and NMI over all nodes, from its Table 3.
_CLASSED = ("cora", "citeseer", "pubmed", "coauthor-cs", "coauthor-physics")
_ACCURACY = {
    "MLP": (58.2, 59.1, 70.0, 88.3, 88.9),
    "Logistic regression": (57.1, 61.0, 64.1, 86.4, 86.7),
    "Label propagation": (68.0, 45.3, 63.0, 74.3, 90.2),
    "GCN": (81.5, 70.3, 79.0, 91.8, 92.6),
    "GAT": (83.0, 72.5, 79.0, 90.5, 91.3),
    "DGI": (81.7, 71.5, 77.3, 90.0, 91.3),
    "DGI + DropEdge": (82.9, 72.0, 79.5),
    "GRACE": (80.0, 71.7, 79.5, 90.1, 92.3),
    "SGIB": (83.3, 71.7, 80.4, 92.2, 93.8),
}
_NMI = {"DGI": (0.544, 0.479, 0.307), "SGIB": (0.546, 0.487, 0.307)}


def figures(variant: str, dataset: str) -> dict[str, Any]:
    """What was published for a method's title on a catalogue dataset; empty if nothing was."""
    found = dict(zip(("macro_auc", "macro_ap"), _MULTI_LABEL.get(variant, {}).get(dataset, ()), strict=False))
    for metric, table, scale in (("accuracy", _ACCURACY, 100), ("nmi_all", _NMI, 1)):
        if value := dict(zip(_CLASSED, table.get(variant, ()), strict=False)).get(dataset):
            found[metric] = value / scale
    return found
