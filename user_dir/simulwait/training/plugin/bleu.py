"""``--eval-bleu``: over words, and with a tokeniser that suits the references."""

import logging
from typing import Any

from fairseq import utils
from sacrebleu.metrics import BLEU
from torch import Tensor

logger = logging.getLogger(__name__)


def batch_bleu(task: Any, generator: Any, sample: dict[str, Any], model: Any, tokenize: str) -> Any:
    """fairseq's own, whose tokeniser cannot be chosen."""
    cfg = task.cfg
    joining = cfg.eval_bleu_remove_bpe or ("sentencepiece" if task.card.target.subwords else None)

    def text(tokens: Tensor, unknown: str) -> str:
        joined = task.tgt_dict.string(tokens.int().cpu(), joining, unk_string=unknown)
        return task.tokenizer.decode(joined) if task.tokenizer else joined

    found = task.inference_step(generator, [model], sample)
    said = [text(best["tokens"], "UNKNOWNTOKENINHYP") for best, *_ in found]
    meant = [
        text(utils.strip_pad(row, task.tgt_dict.pad()), "UNKNOWNTOKENINREF")
        for row in sample["target"]
    ]
    if cfg.eval_bleu_print_samples:
        logger.info("example hypothesis: %s", said[0])
        logger.info("example reference: %s", meant[0])
    bleu = BLEU(tokenize="none" if cfg.eval_tokenized_bleu else tokenize, force=True)
    return bleu.corpus_score(said, [meant])
