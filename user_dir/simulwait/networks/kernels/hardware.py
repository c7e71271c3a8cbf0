"""What this machine is, and what it can do."""

import platform
import re
from functools import cache
from pathlib import Path

import torch


@cache
def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulation is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and "avx512_bf16" in _cpu_info("flags").split()


@cache
def is_amd_with_avx512() -> bool:
    """Whether the CPU is an AMD with AVX-512, which MKL leaves unused."""
    return "AMD" in _cpu_name() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def describe_hardware(device: str) -> str:
    """The name of the GPU, or of the CPU and its vector units, for a report."""
    if device.startswith("cuda") and torch.cuda.is_available():
        return torch.cuda.get_device_name(device)
    bf16 = "with" if has_bf16(torch.device("cpu")) else "no"
    return f"{_cpu_name()}, {torch.backends.cpu.get_cpu_capability()}, {bf16} bf16"


def _cpu_info(key: str) -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(rf"^{key}\s*: (.+)", info.read_text() if info.exists() else "", re.MULTILINE)
    return found[1] if found else ""


def _cpu_name() -> str:
    return _cpu_info("model name") or platform.processor() or platform.machine()
