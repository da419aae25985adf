"""Films with genres, and users who each watch mostly one genre."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gibcore.graph.graph import Graph

FILMS, USERS = 150, 60
GENRES = ["Horror", "Comedy", "Drama"]


def films_and_users(users_have_labels=False):
    """Film i has genre i % 3, but the last 15 are unlabelled. User j prefers genre j % 3."""
    rng = np.random.default_rng(0)
    genre, taste = np.arange(FILMS) % 3, np.arange(USERS) % 3
    film, user = np.nonzero(rng.random((FILMS, USERS)) < np.where(genre[:, None] == taste, 0.3, 0.02))
    labels = np.zeros((FILMS + USERS, 4), bool)
    labels[np.arange(FILMS - 15), genre[:-15]] = True
    labels[FILMS:, 3] = rng.random(USERS) < 0.5
    labelled = np.r_[labels[:FILMS].any(axis=1), np.full(USERS, users_have_labels)]
    names = GENRES + ["Pays"] * users_have_labels
    ids = [*(f"film {i}" for i in range(FILMS)), *(f"user {j}" for j in range(USERS))]
    graph = Graph.build(ids, np.c_[film, FILMS + user], None, labels[:, : len(names)], names, labelled)
    return replace(graph, node_types=pd.Categorical(["film"] * FILMS + ["user"] * USERS))
