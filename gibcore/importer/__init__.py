"""Turn a user's own files, data frames or graph objects into a `Graph`, and say what was understood.

`read` turns a format into cells, `suggest` works out what they mean, and `join` builds the graph from them.
"""

from gibcore.importer.dataset import Imported, name_nodes, read_graph, read_names, save_dataset
from gibcore.importer.options import Options, options_from
from gibcore.importer.report import Question, Report
from gibcore.importer.sources import named_networks

__all__ = [
    "Imported",
    "Options",
    "Question",
    "Report",
    "name_nodes",
    "named_networks",
    "options_from",
    "read_graph",
    "read_names",
    "save_dataset",
]
