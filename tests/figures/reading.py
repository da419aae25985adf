"""What a figure's SVG shows, read from its text."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from gibcore.figures import neighbourhood


def neighbourhood_of(values, sample, *more):
    facts = pd.DataFrame({"labels_visible": True}, sample.nodes.index)
    return neighbourhood.figure(values, sample, facts, *more)


def edges_in(svg):
    """In the order of drawing. `points` are the start, control point and end of the curve."""
    rows = []
    for group in ElementTree.fromstring(svg).findall(".//*[@class='edge']"):
        path = group.find("{*}path")
        rows.append(
            {
                "source": int(group.get("data-source")),
                "target": int(group.get("data-target")),
                "tooltip": group.find("{*}title").text,
                "width": float(path.get("stroke-width")),
                "colour": path.get("stroke"),
                "points": np.array(re.findall(r"[-\d.]+", path.get("d")), float).reshape(3, 2),
            }
        )
    return pd.DataFrame(rows)


def nodes_in(svg):
    groups = ElementTree.fromstring(svg).findall(".//*[@class='node']")
    named = {int(g.get("data-node")): g.find("*[@class='name']").get("display") != "none" for g in groups}
    return pd.DataFrame({"named": named})
