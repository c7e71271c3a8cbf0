"""``--task simul_translation``: translation whose checkpoints carry their own vocabularies."""

import time
from functools import cached_property
from pathlib import Path
from typing import Any

from fairseq import metrics, utils
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationTask

from simulwait.core.errors import InputError, exit_on_input_error
from simulwait.core.model import Model
from simulwait.models.native.card import Card
from simulwait.models.native.checkpoint import CARD_KEY, CPU_TIME_KEY, HARDWARE_KEY, read_state
from simulwait.models.native.kernels.hardware import describe_hardware
from simulwait.models.native.loading import as_model
from simulwait.scoring.quality import choose_tokenizer
from simulwait.training import lag_control
from simulwait.training.calibration import calibrate
from simulwait.training.plugin import baselines, config
from simulwait.training.plugin.base import SimultaneousModel
from simulwait.training.plugin.bleu import batch_bleu
from simulwait.training.plugin.data_folder import as_dictionary, held_out_text, read_card
from simulwait.training.plugin.generator import PieceCodec, SimultaneousGenerator
from simulwait.training.plugin.graphs import Loss
from simulwait.training.plugin.inheritance import has_target, inherit
from simulwait.training.plugin.scheduler import DecayOnRise
from simulwait.training.plugin.steps import TrainingSteps

_VALIDATION_K = 3  # for the BLEU of a multipath translator that has no policy yet


@register_task("simul_translation", dataclass=config.SimulTranslationConfig)
class SimulTranslationTask(TranslationTask):
    def __init__(self, cfg: Any, card: Card | None) -> None:
        super().__init__(cfg, None, None)
        self._card: Card | None = None
        self._criterion: Any = None  # its configuration
        self._trainer: Any = None
        self._earlier_cpu_time = 0.0
        self._validating: tuple[int, dict[str, float]] | None = None  # the epoch, and what to log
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
    def setup_task(cls, cfg: Any, **kwargs: Any) -> "SimulTranslationTask":
        config.check_config(cfg)
        folder = Path(utils.split_paths(cfg.data)[0])
        # Without the folder, a checkpoint can still supply the vocabularies.
        return cls(cfg, read_card(folder, cfg) if folder.is_dir() else None)

    def state_dict(self) -> dict[str, Any]:
        device = str(next(self._model.parameters()).device)
        return {
            CARD_KEY: self.card.to_json(),
            HARDWARE_KEY: describe_hardware(device),
            CPU_TIME_KEY: self._earlier_cpu_time + time.process_time(),
        }

    def _stored_card(self, state_dict: dict[str, Any], origin: object) -> Card | None:
        if CARD_KEY not in state_dict:
            return None
        card, own = Card.from_json(state_dict[CARD_KEY], origin), self._card
        if own and not own.has_dictionaries_of(card):
            raise InputError(
                f"{self.cfg.data}: its dictionaries are not those of {origin}; "
                "`simulwait prepare --vocabulary MODEL` reuses a model's"
            )
        return card

    @exit_on_input_error()
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if card := self._stored_card(state_dict, "the checkpoint"):
            self._adopt(card)

    @exit_on_input_error()
    def begin_training(self, trainer: Any, checkpoint: Path, resuming: bool) -> None:
        """Called before the trainer loads ``checkpoint``, which need not exist."""
        self._trainer, card = trainer, self.card
        state = read_state(checkpoint).get("task_state") if checkpoint.is_file() else None
        stored = self._stored_card(state or {}, checkpoint)
        self._earlier_cpu_time = (state or {}).get(CPU_TIME_KEY, 0.0) - time.process_time()
        inherit(card, stored, self._criterion._name, checkpoint, resuming)
        if stored and resuming:
            card.wait_bias = stored.wait_bias if self._controller else 0.0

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
                config.check_training(self.cfg, cfg._name)
                self.card.waitk = self.cfg.waitk
                if cfg._name == "lstm_ctc_wait":
                    rolls_out = self.cfg.criterion_name == "ctc_wait_rollout"
                    self.card.system = "ctc_wait_rollout" if rolls_out else "ctc_wait"
            self._model = super().build_model(cfg, from_checkpoint)
            if isinstance(generator := vars(self).get("sequence_generator"), SimultaneousGenerator):
                generator.options = self._validation_policy
            return self._model

    @exit_on_input_error()
    def build_criterion(self, cfg: Any) -> Any:
        self._steps.check(self._model, cfg)
        self._criterion = cfg
        card, core = self.card, getattr(self._model, "core", None)
        if cfg._name == "lattice":
            if card.system != "multipath" or card.waitk:
                raise InputError("--criterion lattice needs --arch *_multipath, without --waitk")
            self._model.core.requires_grad_(False).head.requires_grad_(True)
        if cfg._name == "risk":
            if core is None or card.backbone == "lstm" or card.system == "full":
                raise InputError(
                    "--criterion risk needs --arch *_multipath, *_ctc_wait, or lstm_waitk with "
                    "--no-input-feeding"
                )
            if card.system == "ctc_wait":
                core.gate.requires_grad_(False)
        if cfg._name == "ctc_wait":
            if cfg.delay_penalty is not None:
                card.delay_penalty = cfg.delay_penalty
            if cfg.target_lag or cfg.target_latency:
                card.target_lag, card.target_latency = cfg.target_lag, cfg.target_latency
        return super().build_criterion(cfg)

    @cached_property
    def _held_out(self) -> list[tuple[str, str]]:
        """Pairs of the first validation subset, which is loaded before the training set."""
        return held_out_text(self.card, next(iter(self.datasets.values())))

    @cached_property
    def _controller(self) -> lag_control.LagController | None:
        """Under ``--criterion risk`` it only sets the gate's bias."""
        criterion = self._criterion
        aims = criterion._name == "ctc_wait" and criterion.delay_penalty is None
        if aims or (criterion._name == "risk" and has_target(self.card)):
            return lag_control.LagController(self.card, self._held_out)
        return None

    def _decoding_model(self) -> Model:
        return as_model(self.card, self._model.core.eval())

    def train_step(
        self,
        sample: dict[str, Any],
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> Loss:
        if self._criterion._name == "ctc_wait":
            criterion.set_num_updates(update_num)
            if self._controller:
                found = self._controller.before_update(update_num, self._decoding_model)
                for name, value in found.items():
                    metrics.log_scalar(name, value, round=2)
                metrics.log_scalar("alpha", self.card.delay_penalty, weight=0, round=4)
        return self._steps(sample, model, criterion, optimizer, update_num, ignore_grad)

    def begin_valid_epoch(self, epoch: int, model: Any) -> None:
        """The lags are calibrated first, so that ``--eval-bleu`` scores what would be saved."""
        card, log = self.card, {}
        if self._criterion._name in ("lattice", "risk", "ctc_wait") and not card.waitk:
            decoding = self._decoding_model()
            card.lags = calibrate(decoding, self._held_out)
            if self._controller:
                log = self._controller.set_bias(decoding) | {"wait_bias": card.wait_bias}
            elif card.system == "ctc_wait":
                log = lag_control.measure(decoding, self._held_out, 0.0)
            log |= {} if card.delay_penalty is None else {"alpha": card.delay_penalty}
        self._validating = epoch, log

    def post_validate(self, model: Any, stats: dict[str, Any], meters: Any) -> None:
        if self._validating:  # the first validation subset only
            (epoch, log), self._validating = self._validating, None
            stats.update({name: round(value, 4) for name, value in log.items()})
            if isinstance(self._trainer.lr_scheduler, DecayOnRise):
                self._trainer.lr_scheduler.validation_losses[epoch] = float(meters["loss"].avg)

    def _validation_policy(self) -> dict[str, Any]:
        card, asked = self.card, config.policy_options(self.cfg)
        without = card.system == "multipath" and not (card.lags or card.waitk)
        return asked or ({"waitk": _VALIDATION_K} if without else {})

    @exit_on_input_error()
    def build_generator(self, models: list[Any], args: Any, **kwargs: Any) -> Any:
        if not (isinstance(models[0], SimultaneousModel) or self.card.is_baseline):
            return super().build_generator(models, args, **kwargs)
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
