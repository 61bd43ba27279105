"""Where the networks run, and in what precision."""

import functools

import torch

from limpet.core.errors import LimpetError
from limpet.core.limits import cores


@functools.cache
def device_named(name: str) -> torch.device:
    """ "cpu", "cuda", "cuda:N" or "mps"; "auto" is the best that is present."""
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = ["cuda"] * bool(gpus) + gpus + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name not in ("auto", *present):
        raise LimpetError(f"There is no device {name!r} here; choose one of auto, {', '.join(present)}.")
    torch.set_num_threads(min(torch.get_num_threads(), cores()))
    return torch.device(present[0] if name == "auto" else name)


def quick_type(device: torch.device) -> torch.dtype:
    """What the frozen networks compute in: bfloat16 on a CPU that has instructions for it, where it doubles speed."""
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32
