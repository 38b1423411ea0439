"""Training multiplies in bfloat16 where the processor does so natively. Elsewhere it would be slower than float32."""

import torch


def mixed_precision(device: torch.device) -> torch.autocast:
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
