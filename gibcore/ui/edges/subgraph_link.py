"""The way from a group of nodes, such as a cluster or a lasso, to the Subgraphs page."""

import base64
import zlib

import numpy as np
import streamlit as st

from gibcore.figures.sampling import sample_nodes
from gibcore.runs.results import Run
from gibcore.ui.common import shell

LONGEST_GROUP = 6000  # characters that an address can safely hold
PART = 1500  # nodes of a group that is too long for that


def browse_button(run: Run, nodes: np.ndarray) -> None:
    """A button that draws these nodes, given by number, with the edges among them."""
    if st.button("Draw as a subgraph", icon=":material/hub:", disabled=len(nodes) == 0):
        group = pack(nodes, run.graph.num_nodes)
        if len(group) > LONGEST_GROUP:
            part = sample_nodes(run.graph, PART, seed=0, members=nodes)
            group = pack(np.intersect1d(part, nodes), run.graph.num_nodes)
        shell.go("subgraphs", run=run.id, sample="group", group=group)


def pack(nodes: np.ndarray, num_nodes: int) -> str:
    """A bit for each node of the graph, as text for an address."""
    bits = np.packbits(np.isin(np.arange(num_nodes), nodes))
    return base64.urlsafe_b64encode(zlib.compress(bits.tobytes(), 9)).decode()


def unpack(group: str, num_nodes: int) -> np.ndarray:
    try:
        bits = zlib.decompressobj().decompress(base64.urlsafe_b64decode(group), num_nodes // 8 + 1)
    except (ValueError, zlib.error):  # a link that was cut short
        bits = b""
    return np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8))[:num_nodes])
