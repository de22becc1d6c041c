"""Which floating-point type a device trains fastest in."""

import torch


def working_type(device: torch.device | str) -> torch.dtype:
    """bfloat16 where the hardware has it. A CPU without it emulates it, far more slowly than float32 runs."""
    is_native = torch.device(device).type != "cpu" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if is_native else torch.float32
