"""A read/write path in token ids, before any spelling."""

from dataclasses import dataclass, field

from simulwait.symbols import EOS, WAIT


@dataclass
class ReadWritePath:
    tokens: list[int] = field(default_factory=list)  # written, without </s>
    visible: list[int] = field(default_factory=list)  # source positions seen at each of them
    waits: int = 0  # steps that output <wait>
    repeats: int = 0  # steps that delayed by repeating a token
    finished: bool = False
    log_probs: list[float] = field(default_factory=list)  # if asked for; with that of </s>

    def record(self, token: int, write: bool, visible: int, log_prob: float | None = None) -> None:
        if not write:
            self.waits += token == WAIT
            self.repeats += token != WAIT
            return
        if log_prob is not None:
            self.log_probs.append(log_prob)
        if token == EOS:
            self.finished = True
        else:
            self.tokens.append(token)
            self.visible.append(visible)
