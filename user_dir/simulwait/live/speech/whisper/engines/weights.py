"""Reads the weights in a model.bin, which CTranslate2's ``ModelSpec._serialize`` has written."""

import io
import struct

import torch
from torch import Tensor

_VERSION = 6  # of the format
_KINDS = torch.float32, torch.int8, torch.int16, torch.int32, torch.float16, torch.bfloat16


class WhisperWeights:
    """The weights in a ``model.bin``, by name.

    A weight takes memory of its own only while it is in use.
    """

    def __init__(self, content: bytes) -> None:
        self._file = file = io.BytesIO(content)
        self._places: dict[str, tuple[list[int], torch.dtype, int, int]] = {}
        try:
            if (version := self._number("I")) != _VERSION:
                raise ValueError(f"its model.bin has the unknown version {version}")
            if (kind := self._text()) != "WhisperSpec":
                raise ValueError(f"its model.bin holds a {kind}")
            self._number("I")  # the revision of that kind
            for _ in range(self._number("I")):
                name, shape = self._text(), [self._number("I") for _ in range(self._number("B"))]
                element, size = _KINDS[self._number("B")], self._number("I")
                self._places[name] = shape, element, file.tell(), size
                file.seek(size, io.SEEK_CUR)
            for _ in range(self._number("I")):
                alias, name = self._text(), self._text()
                for suffix in "", "_scale":
                    if name + suffix in self._places:
                        self._places[alias + suffix] = self._places[name + suffix]
        except (struct.error, LookupError):
            raise ValueError("its model.bin is cut off or damaged") from None

    def _number(self, code: str) -> int:
        return struct.unpack(code, self._file.read(struct.calcsize(code)))[0]

    def _text(self) -> str:
        return self._file.read(self._number("H"))[:-1].decode()

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def stored(self, name: str) -> Tensor:
        shape, element, place, size = self._places[name]
        self._file.seek(place)
        return torch.frombuffer(bytearray(self._file.read(size)), dtype=element).reshape(shape)

    def __getitem__(self, name: str) -> Tensor:
        """In fp32. A weight of whole numbers has a scale for each row, or one for all."""
        weight = self.stored(name).float()
        if f"{name}_scale" in self:
            weight /= self[f"{name}_scale"].reshape(-1, *[1] * (weight.dim() - 1))
        return weight

    def layers(self, stack: str) -> list[str]:
        count = 0
        while f"{stack}/layer_{count}/ffn/linear_0/weight" in self:
            count += 1
        return [f"{stack}/layer_{n}" for n in range(count)]
