"""The subwords of subword-nmt and fastBPE, in which ``@@`` says that a word goes on."""

import io
import re
from pathlib import Path

from simulwait.core.errors import InputError
from simulwait.text.reading import read_text

CONTINUES = "@@"
_HEADER = "#version:"
_MARKED_PIECE = re.compile(f".+?{CONTINUES}|.+")


def is_codes(subwords: bytes | None) -> bool:
    """Whether a stored subword model is what ``read_subwords`` made of a file of codes."""
    return subwords is not None and subwords.startswith(_HEADER.encode())


def read_subwords(path: Path) -> bytes:
    """A file of codes as subword-nmt reads it. A SentencePiece model stays as it is."""
    # Such a model is a protocol buffer that begins with its first field, which has a length.
    if re.match(rb"\n.\n", content := path.read_bytes(), re.DOTALL) or not content:
        return content
    lines = [line.strip(" ").split(" ") for line in read_text(path).split("\n") if line.strip()]
    if lines and lines[0][0] == _HEADER:
        version = lines.pop(0)[-1]
    else:  # fastBPE adds a count to each merge, and marks a word's end as version 0.2 does.
        version = "0.2" if lines and len(lines[0]) == 3 else "0.1"
    are_merges = all(len(line) == 2 or (len(line) == 3 and line[2].isdecimal()) for line in lines)
    if not (lines and are_merges and version in ("0.1", "0.2")):
        raise InputError(f"{path}: is not a file of BPE codes, which has two pieces on each line")
    return "\n".join([f"{_HEADER} {version}", *(" ".join(line[:2]) for line in lines)]).encode()


class Codes:
    """Cuts words into pieces. Without any ``codes``, it only follows the marks in the text."""

    def __init__(self, codes: bytes | None) -> None:
        self._bpe = None
        if codes:
            from subword_nmt.apply_bpe import BPE

            self._bpe = BPE(io.StringIO(codes.decode()))

    def pieces(self, word: str) -> list[str]:
        """A word that has marks, such as ``hel@@lo`` or ``hel@@``, has been cut already."""
        if self._bpe is None or CONTINUES in word:
            return _MARKED_PIECE.findall(word)
        return self._bpe.segment_tokens([word])
