"""Turn a user's own files, data frames or graph objects into a `Graph`, and say what was understood."""

from gibcore.importer.dataset import Imported, read_graph, save_dataset
from gibcore.importer.options import Options, options_from
from gibcore.importer.report import Report

__all__ = ["Imported", "Options", "Report", "options_from", "read_graph", "save_dataset"]
