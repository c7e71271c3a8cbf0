"""One sentence's read/write path, in tokens."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from simulwait.core.model import Draft, Prefix, Token

_LONGEST_LOOP, _LOOP_COPIES = 12, 3
DRAFTS_KEPT = 7


@dataclass(eq=False, slots=True)
class Hypothesis:
    """One sentence's source and target tokens, with the path of reads and writes between them.

    Put tokens in it by ``arrive``, and have a ``Decoder`` step it while it is ``busy``.
    """

    wanted: int  # source positions that the next step is to see
    source: list[Token] = field(default_factory=list)  # all that has arrived
    pieces: list[str] = field(default_factory=list)  # the source tokens' names, without the end's
    words: list[int] = field(default_factory=list)  # for each position, the words read with it
    # Tentative words after the source, each with its token. The model sees them once it has read
    # all the source, but nothing that is committed rests on them.
    ahead: Sequence[tuple[str, Token]] = ()
    ended: bool = False
    fetched: bool = True  # whether the model has been told of ``source``
    read: int = 0  # positions, the source's end among them
    target: list[Token] = field(default_factory=list)  # committed, without the end
    visible: list[int] = field(default_factory=list)  # ``read`` when each token was committed
    attention: list[Any] = field(default_factory=list)  # each target token's, if it is known
    log_probs: list[float] = field(default_factory=list)  # of the target and its end, if asked for
    waits: int = 0  # steps that wrote nothing
    repeats: int = 0  # steps that delayed by repeating a token, which ``waits`` leaves out
    # The reads that the decoder forced although the policy would have written, as at an early </s>.
    # Each is noted as the numbers of tokens that had been written and read.
    forced_reads: list[tuple[int, int]] = field(default_factory=list)
    early: int = 0  # tokens written before the source's end was read
    finished: bool = False
    draft: Draft | None = None  # what is left of the draft that was made since the last read
    earlier: tuple[tuple[Token, ...], ...] = ()  # The tokens of earlier drafts, latest first.
    cache: Any = None

    def arrive(self, pieces: Sequence[tuple[str, Token]], words: int) -> None:
        for piece, token in pieces:
            self.pieces.append(piece)
            self.source.append(token)
            self.words.append(words)
            self.fetched, self.ahead = False, ()

    def end(self, token: Token) -> None:
        """An empty source has an empty translation."""
        self.finished, self.ended, self.fetched = not self.source, True, False
        self.source.append(token)
        self.words += self.words[-1:]
        self.ahead = ()

    def cut(self, positions: int) -> None:
        """The source turns out to stop here. What has been written stands."""
        del self.source[positions:], self.pieces[positions:], self.words[positions:]
        self.read, self.draft, self.ahead = min(self.read, positions), None, ()

    @property
    def can_step(self) -> bool:
        return not self.finished and (self.ended or self.wanted <= len(self.source))

    @property
    def busy(self) -> bool:
        return self.can_step or not (self.fetched or self.finished)

    @property
    def all_read(self) -> bool:
        return self.ended and self.read == len(self.source)

    @property
    def forced_waits(self) -> int:
        """The waits before a committed token that the policy did not ask for."""
        length = len(self.pieces)  # Reading the source's end is no wait.
        reads = [0, *(min(read, length) for read in self.visible)]
        counts = Counter(n for n, read in self.forced_reads if read < length)
        gaps = (after - before - 1 for before, after in pairwise(reads))
        return sum(max(0, min(counts[n], gap)) for n, gap in enumerate(gaps))

    def read_on(self) -> Prefix:
        """Read as far as is wanted."""
        read = min(self.wanted, len(self.source))
        if read != self.read and (self.draft or self.earlier):
            last = self.draft.tokens if self.draft else ()
            self.earlier, self.draft = (last, *self.earlier)[:DRAFTS_KEPT] if last else (), None
        self.read = read
        return self.prefix

    @property
    def seen_ahead(self) -> Sequence[tuple[str, Token]]:
        """The tentative words that the model sees now."""
        return self.ahead if self.read == len(self.source) else ()

    @property
    def seen(self) -> int:
        """The positions that the model sees now, with the tentative ones."""
        return self.read + len(self.seen_ahead)

    def words_up_to(self, positions: int) -> int:
        """The words in so many positions, which may include tentative ones."""
        return self.words[min(positions, self.read) - 1] + max(0, positions - self.read)

    @property
    def prefix(self) -> Prefix:
        source = self.source[: self.read]
        if self.ahead:
            source += [token for _, token in self.seen_ahead]
        return Prefix(source, self.target, self.cache)

    def write(self, token: Token, attention: Any = None) -> None:
        self.target.append(token)
        self.attention.append(attention)
        self.visible.append(self.read)
        self.early += not self.all_read
        if self.draft:
            follows = len(self.draft.tokens) > 1 and self.draft.tokens[0] == token
            self.draft = self.draft.rest() if follows else None
        if self.earlier:
            self.earlier = tuple(d[1:] if d[:1] == (token,) else () for d in self.earlier)

    def would_loop(self, token: Token) -> bool:
        """Whether ``token`` begins a fourth copy in a row of some phrase."""
        target = self.target
        return token in target[-_LONGEST_LOOP:] and any(
            target[-size] == token
            and target[-size:] * _LOOP_COPIES == target[-size * _LOOP_COPIES :]
            for size in range(1, min(_LONGEST_LOOP, len(target) // _LOOP_COPIES) + 1)
        )

    def drop_loop(self) -> None:
        """Cut a phrase that the target ends by repeating back to its first copy. Tokens that
        were written before the source's end stay, because they have been given out."""
        target, keep = self.target, len(self.target)
        for size in range(1, len(target) // 2 + 1):
            end = len(target)
            while end > size and target[end - 1] == target[end - 1 - size]:
                end -= 1
            keep = min(keep, end) if len(target) - end >= size else keep
        keep = max(keep, self.early)
        self.replace(keep, len(target), [], [])
        del self.log_probs[keep:]

    def replace(self, start: int, stop: int, tokens: list[Token], attention: list[Any]) -> None:
        """Puts other tokens in the place of some that have not been given out."""
        assert start >= self.early
        self.target[start:stop], self.attention[start:stop] = tokens, attention
        self.visible[start:stop] = [self.read] * len(tokens)
