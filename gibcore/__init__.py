"""GIB Studio: graph information bottleneck models, from a graph to pictures and tables."""
