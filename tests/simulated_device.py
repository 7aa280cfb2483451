"""A device that computes on the CPU, and fails as a GPU or a Mac would.

It refuses float64, sparse tensors, numpy's view of its memory, and any mix with CPU tensors or
generators. Registering it changes torch for good, so it runs in a process of its own:

python -m tests.simulated_device RUNS_DIR "SETTINGS" ...
"""

import sys
from unittest.mock import patch

import torch
from pytorch_lightning.accelerators import CPUAccelerator
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("simulated")
DEVICE, CPU, aten = torch.device("simulated", 0), torch.device("cpu"), torch.ops.aten
# These take their indices from the CPU, or move data.
MAY_MIX = (aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        assert inner.dtype != torch.float64, "float64 on the device"
        assert inner.layout == torch.strided, "a sparse tensor on the device"
        layout = {"strides": inner.stride(), "storage_offset": inner.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, inner.shape, dtype=inner.dtype, device=DEVICE, **layout
        )
        tensor.inner = inner
        return tensor

    @property
    def data(self):
        return self.detach()

    @data.setter
    def data(self, other):
        self.inner = other.inner

    def __reduce_ex__(self, protocol):
        return self.inner.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        return self.detach().clone()

    def tolist(self):
        return self.inner.tolist()

    def data_ptr(self):
        return self.inner.data_ptr()

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return compute(function, args, kwargs or {})


def compute(function, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    placed = {id(t.inner): t for t in tensors if isinstance(t, OnDevice)}
    target = kwargs.get("device")
    if not placed and (target is None or target.type == "cpu"):
        return function(*args, **kwargs)
    if placed and function.overloadpacket not in MAY_MIX:
        assert all(isinstance(t, OnDevice) or not t.dim() for t in tensors), (
            f"{function} mixes devices"
        )
    elif placed and function.overloadpacket is not aten.copy_:
        assert isinstance(args[0], OnDevice), f"{function} indexes the CPU from the device"
    args, kwargs = tree_map(lambda t: t.inner if isinstance(t, OnDevice) else t, (args, kwargs))
    out = function(*args, **kwargs | ({"device": CPU} if target else {}))
    if (target and target.type == "cpu") or (
        function is aten.copy_.default and id(out) not in placed
    ):
        return out
    writes = function._schema.is_mutable

    def wrapped(tensor):
        if not isinstance(tensor, torch.Tensor):
            return tensor
        return placed[id(tensor)] if writes and id(tensor) in placed else OnDevice(tensor)

    return tree_map(wrapped, out)


class Factories(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return compute(function, args, kwargs or {})


class Generator(torch.Generator):
    def __new__(cls, device=None):
        return super().__new__(cls)

    def __init__(self, device=None):
        self.place = torch.device(device or "cpu")

    @property
    def device(self):
        return self.place


class Constructors(TorchFunctionMode):
    """What never reaches the dispatcher."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device"):
            return function(*args, **kwargs | {"device": None}).to(kwargs["device"])
        if function is torch.Tensor.new_tensor:
            return torch.tensor(args[1], dtype=args[0].dtype).to(args[0].device)
        out = function(*args, **kwargs)
        if generator := kwargs.get("generator"):
            assert generator.device.type == out.device.type, (
                f"{function} has another device's generator"
            )
        return out


if __name__ == "__main__":
    from ccfexp.errors import RunError
    from ccfexp.gating import gate_training  # noqa: F401
    from ccfexp.gating.command import COMMAND as GATING
    from ccfexp.recsys import experiment  # noqa: F401
    from ccfexp.recsys.command import COMMAND

    # Tensor subclasses do not work in inference mode.
    common = [f"runs_dir={sys.argv[1]}", "trainer.inference_mode=false"]
    module = torch.get_device_module(DEVICE)
    module.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
    module.get_rng_state, module.set_rng_state = lambda device: None, lambda state, device: None
    with (
        patch.object(SingleDeviceStrategy, "root_device", DEVICE),
        patch.object(CPUAccelerator, "setup_device"),
        patch.object(torch, "Generator", Generator),
        Factories(),
        Constructors(),
    ):
        for line in sys.argv[2:]:
            command = GATING if "objective=" in line else COMMAND
            job = command.plan(command.compose([*common, *line.split()]))
            try:
                print(command.run(job).result["status"])
            except RunError as error:
                print(line, error)
