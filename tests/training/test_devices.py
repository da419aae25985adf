"""What would break on a GPU, caught on a CPU by watching the calls that the package makes."""

import sys

import pytest
import torch
from torch.overrides import TorchFunctionMode

from gibcore.errors import GibError
from gibcore.methods.registry import METHODS
from gibcore.training import devices, loop
from tests.helpers import make_graph, make_task, train

FACTORIES = {
    *("arange", "as_tensor", "empty", "eye", "full", "linspace", "ones", "rand", "randint", "randn"),
    *("randperm", "sparse_csr_tensor", "tensor", "zeros"),
}
WAITS = {
    "item",
    "tolist",
    "cpu",
    "numpy",
    "nonzero",
    "unique",
    "__bool__",
    "__int__",
    "__float__",
    "bincount",
}


class Watch(TorchFunctionMode):
    def __init__(self, forbidden):
        super().__init__()
        self.forbidden, self.found = forbidden, set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        caller, kwargs = sys._getframe(1), kwargs or {}
        if caller.f_globals["__name__"].startswith("gibcore") and self.forbidden(
            function.__name__, kwargs, caller
        ):
            self.found.add(f"{function.__name__} at {caller.f_code.co_filename}:{caller.f_lineno}")
        return function(*args, **kwargs)


def without_device(name, kwargs, caller):
    # A module's own tensors move with it.
    in_module = "gibcore.nn" in caller.f_globals["__name__"] and "__init__" in caller.f_code.co_qualname
    return name in FACTORIES and "device" not in kwargs and not in_module


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_no_tensor_is_made_without_a_device(method, preset):
    batches = {"batch_size": 40} if "batch_size" in METHODS[method].settings.model_fields else {}
    with Watch(without_device) as watch:
        train(make_graph(80), method, preset, epochs=1)
        train(make_graph(80, features=0), method, preset, epochs=1, **batches)
    assert watch.found == set()


def test_the_watch_sees_a_tensor_without_a_device():
    with Watch(without_device) as watch:
        exec("torch.zeros(3)", {"__name__": "gibcore.training.example", "torch": torch})
    assert len(watch.found) == 1


@pytest.mark.parametrize("method", ["mlgib", "sgib"])
def test_a_full_graph_step_never_waits_for_the_device(graph, method):
    task = make_task(graph, method)
    optimiser = loop.optimiser_for(task)
    loop.train_epoch(task, optimiser)
    with Watch(lambda name, *_: name in WAITS) as watch:
        loop.train_epoch(task, optimiser)
    assert watch.found == set()


def test_a_missing_gpu_is_named():
    with pytest.raises(GibError, match="cuda:99 is not available"):
        devices.resolve("cuda:99")
