from gibcore.ui.common import pickers, shell
from gibcore.ui.edges import subgraph_view

about = "Browse each edge's probability, or attention, on sampled pieces of the graph."
subgraph_view.show(pickers.run(shell.begin("Subgraphs", about)))
