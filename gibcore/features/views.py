"""The views of a node's features that a regression reads, and how its output splits by feature."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gibcore.errors import GibError
from gibcore.features import screening, spectral
from gibcore.features.pca import PCA
from gibcore.features.saving import holds, restored, tensors_of
from gibcore.features.scaling import ColumnScaler, on_device
from gibcore.graph.graph import Features, Graph
from gibcore.ops.sparse import Sparse

KERNEL_SHARPNESS = 4
HEIGHT = 0.6  # of the sphere that the kernel works on, where a typical row has length 1
TELLING_LANDMARKS = 128
SMOOTH_RANK = 128
SCREENED_NODES = 20_000
PATH_POINTS = 8  # at which a gradient is integrated
NAMES = ("components", "telling", "smooth")


@dataclass(frozen=True)
class View:
    """A projection z = x @ basis − centre, and a kernel map of z for what is not linear.

    The map's dot products approximate exp(sharpness · (cosine − 1)) (Williams and Seeger, 2001). Each z first
    gets one more coordinate, the `height`, so that the cosine tells long rows from short ones.
    """

    basis: Tensor  # (F, R)
    centre: Tensor  # (R,)
    height: Tensor
    landmarks: Tensor  # (L, R + 1) unit rows; there may be none
    factor: Tensor  # (L, L) the upper Cholesky factor of their kernel

    @classmethod
    def fit(cls, x: Tensor | Sparse, pca: PCA, landmarks: int) -> "View":
        order = spectral.fixed_noise(x.shape[0], 1, pca.basis.device)[:, 0].argsort(stable=True)
        z = pca.transform(x[order[: max(landmarks, 100)]])
        if not z.square().sum().isfinite():
            raise GibError("The features are too large to be used as they are. Use inputs=rich.")
        height = (HEIGHT * z.norm(dim=1).mean()).clamp(min=1e-6)
        chosen = _on_sphere(z[:landmarks], height)
        among = _kernel(chosen, chosen)
        among.diagonal().add_(0.01)
        return cls(pca.basis, pca.centre, height, chosen, torch.linalg.cholesky(among).T.contiguous())

    def project(self, x: Tensor | Sparse) -> Tensor:
        return PCA(self.basis, self.centre).transform(x)

    def groups(self, z: Tensor) -> list[Tensor]:
        """The columns that a regression reads: z itself, and any kernel map."""
        if len(self.landmarks) == 0:
            return [z]
        to_landmarks = _kernel(_on_sphere(z, self.height), self.landmarks)
        return [z, torch.linalg.solve_triangular(self.factor, to_landmarks, upper=True, left=False)]

    @property
    def width(self) -> int:
        return len(self.centre) + len(self.landmarks)

    @torch.enable_grad()
    def slopes(self, x: Tensor | Sparse, weights: Tensor) -> Tensor:
        """(n, F) the mean gradient of groups · weights on the way from the mean node to each row of x.

        `weights` is (n, width). Times a row's distance from the mean, these are its integrated gradients
        (Sundararajan et al., 2017), which add up to the change of the output.
        """
        z = self.project(x)
        total = torch.zeros_like(z)
        for point, share in zip(*np.polynomial.legendre.leggauss(PATH_POINTS), strict=True):
            between = (z * (point + 1) / 2).requires_grad_()
            output = (torch.cat(self.groups(between), dim=1) * weights).sum()
            total += share / 2 * torch.autograd.grad(output, between)[0]
        return total @ self.basis.T


@dataclass(frozen=True)
class FeatureViews:
    """`components` holds the features' principal components. `telling` holds the columns that clearly speak
    of a label, if any do, and `smooth` the directions in which neighbours agree.
    """

    scaler: ColumnScaler | None
    mean: Tensor  # (F,) of the scaled features
    views: dict[str, View]

    @classmethod
    def fit(
        cls,
        graph: Graph,
        device: torch.device,
        scaled: bool = True,
        labelled: tuple[np.ndarray, np.ndarray] | None = None,
        adjacency: Sparse | None = None,
    ) -> tuple["FeatureViews", dict[str, list[Tensor]]]:
        """With each view's groups of columns for all nodes.

        `telling` needs some `labelled` nodes, as their numbers and their (n, C) labels. `smooth` needs a
        normalised `adjacency`.
        """
        assert graph.features is not None
        scaler, rank = ColumnScaler.fit(graph.features) if scaled else None, spectral.rank_for(graph)
        values = scaler.transform(graph.features) if scaler else graph.features
        x = on_device(values, device)
        mean = torch.as_tensor(values.mean(axis=0, dtype=np.float64), device=device).float()
        views = {"components": View.fit(x, PCA.fit(x, rank), rank)}
        if scaler and labelled:
            basis = _telling(values, *labelled, len(scaler.measures), views["components"].basis)
            if basis.numel():
                views["telling"] = View.fit(x, PCA(basis, mean @ basis), min(rank, TELLING_LANDMARKS))
        if adjacency:
            views["smooth"] = View.fit(x, PCA.fit_smooth(x, adjacency, min(rank, SMOOTH_RANK)), 0)
        return cls(scaler, mean, views), {name: view.groups(view.project(x)) for name, view in views.items()}

    @property
    def width(self) -> int:
        return sum(view.width for view in self.views.values())

    def split(self, features: Features, weights: Tensor) -> np.ndarray:
        """(n, F) what each feature adds to groups · weights, beyond what the mean node gets. On the CPU.

        `features` are some rows of the graph's, and `weights` (n, R) go with all views' groups in order.
        """
        values = self.scaler.transform(features) if self.scaler else features
        x = torch.tensor(values.toarray() if isinstance(values, sp.csr_array) else values).float()
        parts = weights.split([view.width for view in self.views.values()], dim=1)
        slopes = sum(view.slopes(x, part) for view, part in zip(self.views.values(), parts, strict=True))
        found = ((x - self.mean) * slopes).numpy()
        return found[:, np.argsort(np.r_[self.scaler.measures, self.scaler.terms])] if self.scaler else found

    def tensors(self) -> dict[str, Tensor]:
        found = {"view.mean": self.mean} | (tensors_of(self.scaler) if self.scaler else {})
        for name, view in self.views.items():
            found |= tensors_of(view, f"view.{name}")
        return found

    @classmethod
    def restore(cls, tensors: Mapping[str, Tensor]) -> "FeatureViews":
        cpu = torch.device("cpu")
        scaler = restored(ColumnScaler, tensors, cpu) if holds(tensors, "ColumnScaler") else None
        names = [name for name in NAMES if holds(tensors, f"view.{name}")]
        return cls(
            scaler, tensors["view.mean"], {n: restored(View, tensors, cpu, f"view.{n}") for n in names}
        )


def _telling(x: Features, nodes: np.ndarray, labels: np.ndarray, measures: int, components: Tensor) -> Tensor:
    """(F, at most as many as `components`) picks the telling columns, and stretches the clearest."""
    some = slice(None, None, len(nodes) // SCREENED_NODES + 1)
    evidence = screening.evidence(x[nodes[some]], labels[some], measures)
    # Frequent words are components already, and counting them twice does harm where labels are few.
    held = components.square().sum(dim=1).cpu().numpy()
    evidence[measures:] *= held[measures:] < 3 * held.mean()
    chosen = np.argsort(-evidence, kind="stable")[: min(components.shape[1], np.count_nonzero(evidence))]
    basis = np.zeros((x.shape[1], len(chosen)), np.float32)
    basis[chosen, np.arange(len(chosen))] = (evidence[chosen] / evidence.max()) ** 0.25
    return torch.as_tensor(basis, device=components.device)


def _on_sphere(z: Tensor, height: Tensor) -> Tensor:
    return F.normalize(torch.cat([z, height.expand(len(z), 1)], dim=1), dim=1)


def _kernel(a: Tensor, b: Tensor) -> Tensor:
    return (a @ b.T).sub_(1).mul_(KERNEL_SHARPNESS).exp_()
