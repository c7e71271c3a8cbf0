"""``--task simul_translation``: translation whose checkpoints carry their own vocabularies."""

import time
from functools import cached_property
from pathlib import Path
from typing import Any

from fairseq import utils
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationTask

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.fairseq_plugin import baselines, config
from simulwait.fairseq_plugin.baselines.stock import check_stock
from simulwait.fairseq_plugin.criterions.base import Log, SimultaneousCriterion, Start
from simulwait.fairseq_plugin.data_folder import (
    as_dictionary,
    held_out_text,
    length_ratio,
    ratio_of_sizes,
    read_card,
)
from simulwait.fairseq_plugin.generator import PieceCodec, SimultaneousGenerator, batch_bleu
from simulwait.fairseq_plugin.graphs import Loss
from simulwait.fairseq_plugin.models.base import SimultaneousModel, TaskWithCard
from simulwait.fairseq_plugin.models.multipath import MultipathModel
from simulwait.fairseq_plugin.scheduler import DecayOnRise
from simulwait.fairseq_plugin.steps import TrainingSteps
from simulwait.networks import checkpoint as stored
from simulwait.networks.card import Card
from simulwait.networks.kernels.hardware import describe_hardware
from simulwait.scoring.quality import choose_tokenizer

_VALIDATION_K = 3  # for the BLEU of a multipath translator that has no policy yet


@register_task("simul_translation", dataclass=config.SimulTranslationConfig)
class SimulTranslationTask(TaskWithCard, TranslationTask):
    """fairseq's translation task, with right padding, our decoder, and hooks for our criteria."""

    def __init__(self, cfg: Any, card: Card | None) -> None:
        super().__init__(cfg, None, None)
        self._criterion: SimultaneousCriterion | None = None  # None for one of fairseq's own
        self._loaded_criterion: dict[str, Any] = {}  # its state, in a checkpoint that was loaded
        self._trainer: Any = None
        self._earlier_cpu_time = 0.0
        self._validating: tuple[int, dict[str, float]] | None = None  # the epoch, and what to log
        self._steps = TrainingSteps(cfg.mixed_bf16, cfg.cuda_graphs, cfg.consistency)
        if card:
            self._adopt(card)

    def _adopt(self, card: Card) -> None:
        self._card = card
        self.src_dict, self.tgt_dict = as_dictionary(card.source), as_dictionary(card.target)

    @classmethod
    @exit_on_input_error()
    def setup_task(cls, cfg: Any, **kwargs: Any) -> "SimulTranslationTask":
        config.check_config(cfg)
        folder = Path(utils.split_paths(cfg.data)[0])
        if not folder.is_dir():  # A checkpoint can still supply the vocabularies.
            return cls(cfg, None)
        subwords = cfg.source_spm or cfg.bpe_codes, cfg.target_spm or cfg.bpe_codes
        card = read_card(folder, (cfg.source_lang, cfg.target_lang), subwords, cfg.target_unit)
        cfg.source_lang, cfg.target_lang = card.source_lang, card.target_lang
        return cls(cfg, card)

    def state_dict(self) -> dict[str, Any]:
        device = str(next(self._model.parameters()).device)
        return {
            stored.CARD_KEY: self.card.to_json(),
            stored.CRITERION_KEY: self._criterion.state() if self._criterion else {},
            stored.HARDWARE_KEY: describe_hardware(device),
            stored.CPU_TIME_KEY: self._earlier_cpu_time + time.process_time(),
        }

    def _stored_card(self, state_dict: dict[str, Any], origin: object) -> Card | None:
        if stored.CARD_KEY not in state_dict:
            return None
        card = Card.from_json(state_dict[stored.CARD_KEY], origin)
        if self._card and not self._card.has_dictionaries_of(card):
            raise InputError(
                f"{self.cfg.data}: its dictionaries are not those of {origin}; "
                "`simulwait prepare --vocabulary MODEL` reuses a model's"
            )
        return card

    @exit_on_input_error()
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if card := self._stored_card(state_dict, "the checkpoint"):
            if self._card and self._card.source.subwords and not card.source.subwords:
                card.source = self._card.source
            self._adopt(card)
            self._loaded_criterion = stored.criterion_state(state_dict)

    @exit_on_input_error()
    def begin_training(self, trainer: Any, checkpoint: Path, resuming: bool) -> None:
        """Called before the trainer loads ``checkpoint``, which need not exist."""
        self._trainer, start = trainer, None
        state = (checkpoint.is_file() and stored.read_state(checkpoint).get("task_state")) or {}
        self._earlier_cpu_time = state.get(stored.CPU_TIME_KEY, 0.0) - time.process_time()
        if card := self._stored_card(state, checkpoint):
            _check_backbones(self.card, card, checkpoint, resuming)
            start = Start(card, stored.criterion_state(state), resuming)
            if resuming and card.pace == self.card.pace:
                self.card.take_policy_of(card)
        if self._criterion:
            self._criterion.begin_training(start, self._held_out)

    @exit_on_input_error()
    def load_dataset(self, split: str, *args: Any, **kwargs: Any) -> None:
        try:
            super().load_dataset(split, *args, **kwargs)
        except FileNotFoundError:
            raise InputError(f"{self.cfg.data}: has no binarised split {split!r}") from None
        if split == self.cfg.train_subset:
            data = self.datasets[split]
            self.card.length_ratio = ratio_of_sizes(data.src_sizes, data.tgt_sizes)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        # No decorator: fairseq passes from_checkpoint only if it sees it in the signature.
        with exit_on_input_error():
            if not from_checkpoint:
                config.check_training(self.cfg)
                self.card.waitk, self.card.backbone = self.cfg.waitk, cfg._name
            baselines.describe(self.card, cfg)
            model = self._model = super().build_model(cfg, from_checkpoint)
            if self.card.waitk and not (isinstance(model, SimultaneousModel) and model.takes_waitk):
                raise InputError(
                    f"--waitk trains only --arch lstm_waitk or *_multipath, not {cfg._name}"
                )
            if isinstance(generator := vars(self).get("sequence_generator"), SimultaneousGenerator):
                generator.options = self._validation_policy
            return model

    @exit_on_input_error()
    def build_criterion(self, cfg: Any) -> Any:
        criterion = super().build_criterion(cfg)
        if isinstance(criterion, SimultaneousCriterion):
            self._criterion = criterion
            criterion.prepare(self._model)
            criterion.load_state(self._loaded_criterion)
        elif isinstance(self._model, SimultaneousModel):
            self._model.check_cross_entropy()
        self._steps.check(self._model, criterion)
        return criterion

    @cached_property
    def _held_out(self) -> list[tuple[str, str]]:
        """Pairs of the first validation subset, which is loaded before the training set."""
        return held_out_text(self.card, next(iter(self.datasets.values())))

    def train_step(
        self,
        sample: dict[str, Any],
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Loss:
        if self._criterion:
            self._criterion.set_num_updates(update_num)
        return self._steps(sample, model, criterion, optimizer, update_num, ignore_grad)

    def reduce_metrics(self, logging_outputs: list[Log], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        if self._criterion and self._criterion.training:
            self._criterion.after_update(logging_outputs)

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        """The lags are calibrated first, so that ``--eval-bleu`` scores what would be saved."""
        criterion = self._criterion
        log = criterion.before_validation(self._model, self._held_out) if criterion else {}
        self._validating = epoch, log

    def post_validate(self, model: Any, stats: dict[str, Any], meters: Any) -> None:
        if self._validating:  # the first validation subset only
            (epoch, log), self._validating = self._validating, None
            stats.update({name: round(value, 4) for name, value in log.items()})
            if isinstance(self._trainer.lr_scheduler, DecayOnRise):
                self._trainer.lr_scheduler.validation_losses[epoch] = float(meters["loss"].avg)

    def _validation_policy(self) -> dict[str, Any]:
        card, asked = self.card, config.policy_options(self.cfg)
        without = isinstance(self._model, MultipathModel) and not (card.lags or card.waitk)
        return asked or ({"waitk": _VALIDATION_K} if without else {})

    @exit_on_input_error()
    def build_generator(self, models: list[Any], args: Any, **kwargs: Any) -> Any:
        if not (isinstance(models[0], SimultaneousModel) or self.card.is_baseline):
            if not config.policy_options(self.cfg):
                return super().build_generator(models, args, **kwargs)
            check_stock(type(models[0]), "--path")
            folder = Path(utils.split_paths(self.cfg.data)[0])
            self.card.length_ratio = length_ratio(folder, self.card)
        if len(models) > 1:
            raise InputError("simultaneous models cannot be ensembled; give one --path")
        return SimultaneousGenerator(self.card, args, lambda: config.policy_options(self.cfg))

    def build_bpe(self, args: Any) -> Any:
        return super().build_bpe(args) or PieceCodec(self.card)

    def build_dataset_for_inference(self, *args: Any, **kwargs: Any) -> Any:
        dataset = super().build_dataset_for_inference(*args, **kwargs)
        dataset.left_pad_source = False  # fairseq ignores the flag here
        return dataset

    @cached_property
    def _tokenizer(self) -> str:
        return choose_tokenizer([reference for _, reference in self._held_out])

    def _inference_with_bleu(self, generator: Any, sample: dict[str, Any], model: Any) -> Any:
        return batch_bleu(self, generator, sample, model, self._tokenizer)


def _check_backbones(card: Card, start: Card, checkpoint: Path, resuming: bool) -> None:
    """Explains why a checkpoint's weights do not fit, where the two networks look alike."""
    is_warm_rollout = card.system == "ctc_wait_rollout" and not resuming
    if {start.backbone, card.backbone} == {"lstm", "gated_lstm"} and not is_warm_rollout:
        raise InputError(
            f"{checkpoint}: its decoder has input feeding, which only --criterion "
            "ctc_wait_rollout and the LSTMs without --no-input-feeding have"
            if start.backbone == "lstm"
            else f"{checkpoint}: its decoder has no input feeding; go on with --criterion "
            "ctc_wait, or with --no-input-feeding"
        )
    if {start.backbone, card.backbone} == {"multipath_transformer", "gated_transformer"}:
        raise InputError(f"{checkpoint}: was trained with another --arch, and waits otherwise")
