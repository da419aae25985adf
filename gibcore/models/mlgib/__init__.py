"""The default MLGIB, whose logit is an exact sum over a node's edges.

From a graph to a logit, in reading order:

    inputs          what the graph says without its labels: edge features, and each node's columns
    base_predictor  a ridge regression of the labels on those columns
    cross_fitting   masks one fold's labels at a time, so that none is an input to its own prediction
    beliefs         what each node believes its labels to be, and how the two ends of an edge compare
    messages        the channels that a node sends
    layer           selection, message, variance and read-out: start here
    network         the stack of layers
    missing_labels  the final logit, which mixes the network's with what the node's other labels say

Around them: `calibration`, `losses`, `training` and `task` train the network, and `hiding` learns that mix.
`many_labels` extends it to thousands of labels. `explanation` splits a logit into its parts, and
`attribution` its own part by column. `settings` holds what users can set, and `constants` what we have tuned.

Shapes are written with N nodes, C labels, and for a batch T targets, S sources and E edges.
"""
