import functools
import gc
import os
import signal

os.environ["OMP_NUM_THREADS"] = "1"  # before torch is imported; test processes run side by side

import pytest
import torch
from filelock import FileLock
from hypothesis import Phase, settings

from helpers import CTC, TINY, TRAINING, serving, simulwait, train, write_lines
from simulwait.experiment.toy import toy_corpus

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")

# Under nohup or in the background, the programs that a test starts would ignore its signals.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

BASELINE = (
    "--arch transformer_monotonic --criterion latency_augmented_label_smoothed_cross_entropy "
    "--encoder-embed-dim 32 --decoder-embed-dim 32 --encoder-layers 1 --decoder-layers 2 "
    "--encoder-ffn-embed-dim 32 --decoder-ffn-embed-dim 32 --encoder-attention-heads 2 "
    "--decoder-attention-heads 2 --dropout 0 --lr 3e-3 --max-epoch 1 --eval-bleu --simul-type"
)
MULTIPATH = (
    "--arch transformer_multipath --embed-dim 32 --ffn-embed-dim 32 --attention-heads 2 "
    "--encoder-layers 1 --decoder-layers 1 --joint-layers 1 --dropout 0"
)
MODELS = {
    "full": f"{TINY} --arch lstm_uni --dropout 0 --max-epoch 2 --eval-bleu",
    "waitk": f"{TINY} --arch lstm_waitk --waitk 3 --dropout 0 --max-epoch 2 --eval-bleu",
    "ctc_wait": f"{TINY} {CTC} --dropout 0 --max-epoch 2 --eval-bleu",
    "ctc_wait_rollout": f"{TINY} {CTC}_rollout --dropout 0 --max-epoch 1",
    "multipath": f"{MULTIPATH} --max-epoch 4 --eval-bleu",
    "transformer_ctc_wait": (
        f"{MULTIPATH} --arch transformer_ctc_wait --criterion ctc_wait --max-epoch 2"
    ),
    "lattice": f"{MULTIPATH} --criterion lattice --max-epoch 1 --eval-bleu",
    "fairseq_waitk": f"{BASELINE} waitk --waitk-lagging 3",
    "fairseq_mma_h": f"{BASELINE} hard_aligned --latency-var-weight 0.1",
    "fairseq_mma_il": f"{BASELINE} infinite_lookback --latency-avg-weight 0.3",
}

# The slowest files and folders run first, so that the test processes end at about the same time.
SLOWEST = (
    "test_manual apps/test_room_pages apps/test_page speech/ models/test_llama_server "
    "training/test_learning training/test_fairseq training/test_extending training/test_waiting "
    "training/test_cuda_branches models/test_hub_models experiment/test_run. "
    "apps/ training/ models/"
)


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would sort the files by their numbers of tests.


def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        starts = [f"tests/{start}" for start in SLOWEST.split()]
        items.sort(key=lambda item: [*map(item.nodeid.startswith, starts), True].index(True))
    gc.freeze()  # The garbage collector need not look at the imported modules again.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """``made_once(name, make)`` is a folder that ``make`` filled, shared by all test processes."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get(name, make):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                (base / name).mkdir(exist_ok=True)
                make(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return get


@pytest.fixture(scope="session")
def toy(made_once):
    """The toy corpus as text, and prepared in ``data``. Its words have several pieces."""

    def make(folder):
        splits = []
        for split, pairs in toy_corpus(train=1280, held_out=20).items():
            for language, lines in zip(("en", "ja"), zip(*pairs, strict=True), strict=True):
                write_lines(folder / f"{split}.{language}", lines)
            splits += f"--{split}", folder / split
        simulwait(
            "prepare -s en -t ja --subwords bpe --vocab-size 125", *splits, "--out", folder / "data"
        )

    return made_once("toy", make)


@pytest.fixture(scope="session")
def trained(made_once, toy):
    """``trained(system)`` is a checkpoint from the real fairseq-train, with ``log`` beside it."""

    def get(system):
        def make(folder):
            start = ("--finetune-from-model", get("multipath")) if system == "lattice" else ()
            output = train(toy / "data", folder, TRAINING, MODELS[system], *start).stdout
            (folder / "log").write_text(output, encoding="utf-8")

        return made_once(system, make) / "checkpoint_best.pt"

    return get


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """``built(family)`` is a tiny pretrained model's folder, tokenizer and network."""
    from families import build

    once = functools.cache(lambda family: build(family, tmp_path_factory.mktemp(family)))
    return lambda family: once(family.partition("+")[0])


@pytest.fixture(scope="session")
def live_model(made_once, trained):
    """A bundle with a learned policy, for text as people type and read it."""

    def make(folder):
        flags = "--normalise english,lowercase --join --out"
        simulwait("export", trained("lattice"), flags, folder / "bundle")

    return made_once("live", make) / "bundle"


@pytest.fixture(scope="session")
def server(live_model):
    """The address of a running ``simulwait serve``, as host:port."""
    with serving(live_model, "--origin https://talk.example") as address:
        yield address


@pytest.fixture
def any_level_is_speech(monkeypatch):
    """The voice detector for the sounds of a scripted Whisper."""
    probability = "simulwait.live.speech.voice.VoiceDetector._probability"
    monkeypatch.setattr(probability, lambda self, row: float(row[-1] != 0))
