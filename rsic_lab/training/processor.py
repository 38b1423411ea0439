"""The processor that trains, and the precision that suits it."""

import torch

from rsic_core.models.runtime import default_device


def on_gpu() -> bool:
    return default_device().startswith("cuda")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the processor multiplies so natively. Elsewhere it would be slower than float32."""
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
