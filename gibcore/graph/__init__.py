"""The graph type, its splits and added noise."""
