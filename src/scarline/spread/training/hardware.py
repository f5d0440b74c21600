"""Choose where, and at what precision, a network runs."""

import torch


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it would be slower than float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
