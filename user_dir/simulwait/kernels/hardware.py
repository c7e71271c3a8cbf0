"""Names the machine that a figure was measured on."""

import platform
import re
from pathlib import Path

import torch

from simulwait.kernels.products import has_bf16


def describe_hardware(device: str) -> str:
    if device.startswith("cuda") and torch.cuda.is_available():
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
    name = named[1] if named else platform.processor() or platform.machine()
    return f"{name}, {'with' if has_bf16(torch.device('cpu')) else 'no'} bf16"
