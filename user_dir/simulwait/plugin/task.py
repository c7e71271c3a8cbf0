"""``--task simul_translation``: translation whose checkpoints carry their own vocabularies."""

import logging
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any, Optional

from fairseq import metrics, utils
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from omegaconf import II
from torch import Tensor

from simulwait import steering
from simulwait.calibration import BIASES, PRICES, calibrate
from simulwait.card import Card
from simulwait.checkpoint import CARD_KEY, HARDWARE_KEY, read_checkpoint
from simulwait.data.vocabulary import Vocabulary
from simulwait.errors import InputError, exit_on_input_error
from simulwait.kernels.hardware import describe_hardware
from simulwait.plugin import baselines, scheduler
from simulwait.plugin.base import flag
from simulwait.plugin.data_folder import as_dictionary, read_card
from simulwait.plugin.generator import PieceCodec, SimultaneousGenerator
from simulwait.plugin.graphs import Loss
from simulwait.plugin.steps import TrainingSteps
from simulwait.policies.adaptive import learned
from simulwait.policies.gate import Gate
from simulwait.selection import Request, select_policy
from simulwait.symbols import UNK
from simulwait.translator import Translator

logger = logging.getLogger(__name__)

_CALIBRATION_SENTENCES = 500


@dataclass
class SimulTranslationConfig(TranslationConfig):
    left_pad_source: bool = flag(False, "not supported: a prefix must start at position 0")
    waitk: Optional[int] = flag(None, "k in pieces: to train with, or to impose when generating")
    catch_up: bool = flag(False, "when generating with wait-k, write at the corpus's length ratio")
    lag: Optional[float] = flag(None, "when generating, the learned policy's lag in words")
    confidence: Optional[float] = flag(None, "when generating, read below this probability")
    source_spm: Optional[str] = flag(None, "SentencePiece model of a source you binarised yourself")
    target_spm: Optional[str] = flag(None, "SentencePiece model of a target you binarised yourself")
    target_unit: Optional[str] = flag(
        None, "word, or char for a target written without spaces; `simulwait prepare` detects it"
    )
    mixed_bf16: bool = flag(
        False, "train with bf16 products and fp32 weights, where the CPU or GPU has bf16"
    )
    cuda_graphs: bool = flag(False, "on one GPU, replay each shape of batch as a CUDA graph")
    consistency: float = flag(
        0.0, "R-Drop's α: train each pair twice, and penalise the two predictions' divergence"
    )
    criterion_name: Any = II("criterion._name")


@register_task("simul_translation", dataclass=SimulTranslationConfig)
class SimulTranslationTask(TranslationTask):
    cfg: SimulTranslationConfig

    def __init__(self, cfg: SimulTranslationConfig, card: Card | None) -> None:
        super().__init__(cfg, None, None)
        self._card: Card | None = None
        self._learns_policy = False
        self._steered_at = 0
        self._epoch_to_record: int | None = None
        self._steps = TrainingSteps(cfg.mixed_bf16, cfg.cuda_graphs, cfg.consistency)
        if card:
            self._adopt(card)

    def _adopt(self, card: Card) -> None:
        self._card = card
        self.src_dict, self.tgt_dict = as_dictionary(card.source), as_dictionary(card.target)

    @property
    def card(self) -> Card:
        if self._card is None:
            raise InputError(f"{self.cfg.data}: no such folder")
        return self._card

    @classmethod
    @exit_on_input_error()
    def setup_task(cls, cfg: SimulTranslationConfig, **kwargs: Any) -> "SimulTranslationTask":
        if cfg.left_pad_source or cfg.left_pad_target:
            raise InputError("simultaneous models need padding on the right; drop --left-pad-*")
        if cfg.num_batch_buckets:
            raise InputError("--num-batch-buckets is broken in fairseq 0.12.2; leave it out")
        if cfg.consistency < 0:
            raise InputError("--consistency cannot be negative")
        if cfg.target_unit not in (None, "word", "char"):
            raise InputError(f"--target-unit must be word or char, not {cfg.target_unit}")
        folder = Path(utils.split_paths(cfg.data)[0])
        # Without the folder, a checkpoint can still supply the vocabularies.
        return cls(cfg, read_card(folder, cfg) if folder.is_dir() else None)

    def state_dict(self) -> dict[str, Any]:
        device = str(next(self._model.parameters()).device)
        return {CARD_KEY: self.card.to_json(), HARDWARE_KEY: describe_hardware(device)}

    @exit_on_input_error()
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if CARD_KEY not in state_dict:
            return
        card, own = Card.from_json(state_dict[CARD_KEY], "the checkpoint"), self._card
        if own and (own.source.symbols, own.target.symbols) != (
            card.source.symbols,
            card.target.symbols,
        ):
            raise InputError(f"{self.cfg.data}: its dictionaries are not the checkpoint's")
        self._adopt(card)

    @exit_on_input_error()
    def load_dataset(self, split: str, *args: Any, **kwargs: Any) -> None:
        try:
            super().load_dataset(split, *args, **kwargs)
        except FileNotFoundError:
            raise InputError(f"{self.cfg.data}: has no binarised split {split!r}") from None
        if split == self.cfg.train_subset:
            data = self.datasets[split]
            source, target = (int(s.sum()) - len(s) for s in (data.src_sizes, data.tgt_sizes))
            self.card.length_ratio = target / source

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        # No decorator: fairseq passes from_checkpoint only if it sees it in the signature.
        with exit_on_input_error():
            self.card.backbone = cfg._name
            baselines.describe(self.card, cfg)
            if not from_checkpoint:
                self._take_training_k(cfg._name)
                self._take_criterion(cfg._name)
            self._model = super().build_model(cfg, from_checkpoint)
            return self._model

    def _take_training_k(self, arch: str) -> None:
        if arch == "lstm_waitk" and self.cfg.waitk is None:
            raise InputError("--arch lstm_waitk needs --waitk K")
        if arch != "lstm_waitk" and "multipath" not in arch and self.cfg.waitk is not None:
            raise InputError(f"--waitk trains only --arch lstm_waitk or *_multipath, not {arch}")
        if self.cfg.catch_up or self.cfg.lag is not None or self.cfg.confidence is not None:
            raise InputError("--catch-up, --lag and --confidence do not apply in training")
        self.card.waitk = self._request().waitk

    def _take_criterion(self, arch: str) -> None:
        criterion = self.cfg.criterion_name
        if (arch == "lstm_ctc_wait") != (criterion in ("ctc_wait", "ctc_wait_rollout")):
            raise InputError("--arch lstm_ctc_wait and --criterion ctc_wait go only together")
        if arch == "lstm_ctc_wait":
            self.card.system = criterion

    @exit_on_input_error()
    def train_on_from(self, checkpoint: Path, resuming: bool) -> None:
        stored = read_checkpoint(checkpoint)[0]
        if stored.target_latency and self.card.delay_penalty is None:
            self.card.delay_penalty = stored.delay_penalty

    def _request(self) -> Request:
        return Request(self.cfg.waitk, self.cfg.catch_up, self.cfg.lag, self.cfg.confidence)

    @exit_on_input_error()
    def build_criterion(self, cfg: Any) -> Any:
        if cfg._name == "ctc_wait":
            self._criterion_cfg = cfg
            self.card.delay_penalty = cfg.delay_penalty
        self._steps.check(self._model, cfg)
        self._learns_policy = cfg._name == "lattice"
        if self._learns_policy:
            if self.card.system != "multipath" or self.card.waitk:
                raise InputError("--criterion lattice needs --arch *_multipath, without --waitk")
            self._model.core.requires_grad_(False).head.requires_grad_(True)
        return super().build_criterion(cfg)

    def train_step(
        self,
        sample: dict[str, Any],
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Loss:
        if self.card.system == "ctc_wait":
            criterion.set_num_updates(update_num)
            if self._criterion_cfg.delay_penalty is None:
                self._steer(update_num)
        return self._steps(sample, model, criterion, optimizer, update_num, ignore_grad)

    def _translator(self) -> Translator:
        core = self._model.core.eval()
        return Translator(self.card, core.for_decoding(), core.output.weight.device)

    def _steer(self, update: int) -> None:
        card = self.card
        if card.target_latency is None or card.delay_penalty is None:
            self._length = fmean(len(card.source.encode(source)) for source, _ in self._held_out)
            card.target_latency = self._criterion_cfg.target_latency or max(1, steering.DEFAULT_SHARE * self._length)
            card.delay_penalty = card.delay_penalty or 1.5 / self._length
        if update % steering.UPDATES_BETWEEN == 0 and update != self._steered_at:
            self._steered_at = update
            sources = steering.turn([source for source, _ in self._held_out], update)
            latency = steering.latency(self._translator(), sources, 0.0)
            miss = (latency - card.target_latency) / self._length
            card.delay_penalty = steering.next_alpha(card.delay_penalty, miss)
            metrics.log_scalar("latency", latency, round=2)
        metrics.log_scalar("alpha", card.delay_penalty, weight=0, round=4)

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        self._epoch_to_record = epoch

    def post_validate(self, model: Any, stats: dict[str, Any], meters: Any) -> None:
        if self._epoch_to_record is not None:  # the first validation subset only
            scheduler.validation_losses[self._epoch_to_record] = float(meters["loss"].avg)
            self._epoch_to_record = None
            card, pairs = self.card, self._held_out
            if self._learns_policy:
                policy = partial(learned, self._model.core.head)
                card.lags = calibrate(self._translator(), pairs, policy, PRICES)
            elif card.system == "ctc_wait":
                translator, sources = self._translator(), [source for source, _ in pairs]
                card.lags = calibrate(translator, pairs, Gate, BIASES)
                if card.target_latency:
                    found = steering.bias_for(translator, sources, card.target_latency)
                    card.wait_bias, latency = found
                else:
                    latency = steering.latency(translator, sources, 0.0)
                stats["latency"], stats["alpha"] = round(latency, 2), round(card.delay_penalty, 4)
                stats["wait_bias"] = card.wait_bias

    @cached_property
    def _held_out(self) -> list[tuple[str, str]]:
        """Evenly spaced pairs of the first validation subset, as text."""
        data = next(d for split, d in self.datasets.items() if split != self.cfg.train_subset)

        def text(vocabulary: Vocabulary, ids: Tensor) -> str:
            pieces = [vocabulary.symbols[i] if i != UNK else "\ufffd" for i in ids[:-1].tolist()]
            return vocabulary.text(pieces)

        rows = range(0, len(data), -(-len(data) // _CALIBRATION_SENTENCES))
        source, target = self.card.source, self.card.target
        return [(text(source, data.src[n]), text(target, data.tgt[n])) for n in rows]

    @exit_on_input_error()
    def build_generator(self, models: list[Any], args: Any, **kwargs: Any) -> Any:
        if not hasattr(models[0], "for_decoding"):
            return super().build_generator(models, args, **kwargs)
        policy = select_policy(self.card, models[0].for_decoding(), self._request())
        return SimultaneousGenerator(models, policy, args)

    def build_bpe(self, args: Any) -> Any:
        return super().build_bpe(args) or PieceCodec(self.card)

    def build_dataset_for_inference(self, *args: Any, **kwargs: Any) -> Any:
        dataset = super().build_dataset_for_inference(*args, **kwargs)
        dataset.left_pad_source = False  # fairseq ignores the flag here
        return dataset

    def _inference_with_bleu(self, generator: Any, sample: dict[str, Any], model: Any) -> Any:
        """BLEU at validation is over words, unless the user has said how to join pieces."""
        if self.cfg.eval_bleu_remove_bpe is None and self.card.target.subwords:
            self.cfg.eval_bleu_remove_bpe = "sentencepiece"
        return super()._inference_with_bleu(generator, sample, model)
