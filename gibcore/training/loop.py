"""The one training loop."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from gibcore import storage
from gibcore.errors import GibError
from gibcore.training import devices
from gibcore.training.hooks import Hooks, Progress, Row, checkpoint_facts
from gibcore.training.settings import NetworkSettings
from gibcore.training.task import NetworkTask

CHECKPOINT_SECONDS = 20.0


class AdamW(torch.optim.AdamW):
    def _accelerator_graph_capture_health_check(self) -> None:
        """We capture no CUDA graphs, and PyTorch's check for them would open a GPU in a run on the CPU."""


def fit(task: NetworkTask, settings: NetworkSettings, seed: int, hooks: Hooks) -> Progress:
    """Train until the epochs or the patience run out, and leave the best epoch's weights in the model."""
    optimiser = optimiser_for(task)
    progress = _resume(hooks.checkpoint, task, optimiser)
    history = progress.history
    saved = time.perf_counter()
    started = saved - (history[-1]["seconds"] if history else 0)

    while len(history) < settings.epochs and len(history) - progress.best_epoch < settings.patience:
        epoch = len(history) + 1
        devices.seed(seed << 20 | epoch, task.problem.device)  # so a resumed run draws as an unbroken one
        for group in optimiser.param_groups:
            group["lr"] = group["speed"] * settings.learning_rate * settings.rate_decay ** (epoch - 1)
        # A stop cuts an epoch of mini-batches short, and then a resume must go on from before it.
        cuttable = task.batch_size > 0
        before = _state(task, optimiser, progress) if cuttable and hooks.checkpoint else None
        try:
            row = _epoch(task, optimiser, epoch, hooks.should_stop if cuttable else lambda: False)
        except (RuntimeError, MemoryError) as error:
            if devices.out_of_memory(error) and task.shrink():
                continue
            raise
        history.append({"epoch": epoch, **row, "seconds": time.perf_counter() - started})
        if epoch == 1 or row["score"] > history[progress.best_epoch - 1]["score"]:
            progress.best_epoch = epoch
            progress.best_weights = {name: value.clone() for name, value in task.model.state_dict().items()}
        hooks.on_epoch(history)
        progress.stopped = hooks.should_stop()
        if hooks.checkpoint and (progress.stopped or time.perf_counter() - saved >= CHECKPOINT_SECONDS):
            with storage.staged(hooks.checkpoint) as scratch:
                scratch.write_bytes(save(*(progress.stopped and before) or _state(task, optimiser, progress)))
            saved = time.perf_counter()
        if progress.stopped:
            break

    task.model.load_state_dict(progress.best_weights)
    return progress


def optimiser_for(task: NetworkTask) -> AdamW:
    settings, speeds, by_speed = task.settings, task.speeds(), dict[float, list[Tensor]]()
    for weight in task.model.parameters():
        by_speed.setdefault(speeds.get(weight, 1.0), []).append(weight)
    groups = [
        {"params": weights, "speed": speed, "lr": speed * settings.learning_rate}
        for speed, weights in by_speed.items()
    ]
    return AdamW(groups, betas=task.betas, weight_decay=settings.weight_decay, fused=True)


def train_epoch(
    task: NetworkTask, optimiser: AdamW, should_stop: Callable[[], bool] = lambda: False
) -> list[dict[str, Tensor]]:
    """Each step's loss terms, still on the device."""
    task.model.train()
    steps = []
    with devices.matmul_precision("medium"):
        for terms in task.losses():
            optimiser.zero_grad()
            terms["loss"].backward()
            optimiser.step()
            steps.append({name: value.detach() for name, value in terms.items()})
            if should_stop():
                break
    return steps


def _epoch(task: NetworkTask, optimiser: AdamW, epoch: int, should_stop: Callable[[], bool]) -> Row:
    steps = train_epoch(task, optimiser, should_stop)
    means = torch.stack([torch.stack(list(terms.values())) for terms in steps]).mean(dim=0)
    row = dict(zip(steps[0], means.tolist(), strict=True))  # the one wait for a GPU
    _require_finite(row, epoch)
    task.model.eval()
    with torch.no_grad():
        row |= task.validate(row)
    _require_finite(row, epoch)
    return row


def _require_finite(row: Row, epoch: int) -> None:
    if broken := [name for name, value in row.items() if not math.isfinite(value)]:
        raise GibError(
            f"Training diverged in epoch {epoch}: {', '.join(broken)} stopped being a finite number. "
            "Lower learning_rate or beta, or use inputs=rich if the features are very large."
        )


def _state(
    task: NetworkTask, optimiser: AdamW, progress: Progress
) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A checkpoint's tensors and metadata."""
    parts: dict[object, dict[str, Tensor]] = {
        "model": task.model.state_dict(),
        "best": progress.best_weights,
        **optimiser.state_dict()["state"],
    }
    tensors = {f"{part}/{name}": _own(value) for part in parts for name, value in parts[part].items()}
    facts = {"history": progress.history, "best_epoch": progress.best_epoch, "batch_size": task.batch_size}
    where = {"device": _device_kind(task), "threads": torch.get_num_threads()}
    return tensors, {"facts": json.dumps(facts | where)}


def _own(tensor: Tensor) -> Tensor:
    """A copy, which later steps leave alone and which no other name shares."""
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def _device_kind(task: NetworkTask) -> str:
    return devices.kind(next(task.model.parameters()).device)


def _resume(path: Path | None, task: NetworkTask, optimiser: AdamW) -> Progress:
    facts, parts = checkpoint_facts(path), dict[str, dict[str, Tensor]]()
    if path is None or not facts.get("history") or facts.get("device") != _device_kind(task):
        return Progress()  # another kind of device has drawn other inputs than these weights were fitted to
    for key, value in load_file(path).items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = value.clone()
    task.model.load_state_dict(parts.pop("model"))
    task.batch_size, best = facts["batch_size"], parts.pop("best")
    state = {int(number): tensors for number, tensors in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return Progress(facts["history"], facts["best_epoch"], best)
