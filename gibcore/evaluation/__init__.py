"""Measurements of results: arrays in, tables out."""
