"""What several test files share: running the real programs, and small random models."""

import io
import json
import math
import os
import subprocess
import sysconfig
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

from bidirectional import Bidirectional
from forked import forked
from simulwait.cli import main
from simulwait.networks.card import Card
from simulwait.networks.catalogue import untrained
from simulwait.networks.input_feeding import Lstm
from simulwait.networks.loading import as_model
from simulwait.networks.lstm import GatedLstm, LstmBase, LstmSize
from simulwait.text.symbols import CONTROL_TOKENS, EOS, PAD, WAIT
from simulwait.text.vocabulary import Vocabulary
from simulwait.translation.translator import Translator

ROOT = Path(__file__).parents[1]
USER_DIR = ROOT / "user_dir"

# No test may hang on one lucky set of weights. This moves the seed of every tiny model.
SEED = int(os.environ.get("SIMULWAIT_TEST_SEED", "0"))

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
MULTIPATH = ["lstm", "transformer"]
TINY = "--encoder-embed-dim 32 --decoder-embed-dim 32 --encoder-layers 1 --decoder-layers 1"
CTC = "--arch lstm_ctc_wait --criterion ctc_wait"
TRAINING = "--optimizer adam --lr 1e-2 --batch-size 32 --lr-scheduler decay_on_rise"


def piped(content, *parts):
    """What the program prints for ``content`` on its standard input."""
    return run_quickly("simulwait", *command("simulwait", *parts)[1:], input=content)


def shared_data(name):
    folder = ROOT.parent / "shared" / "data" / name
    if not folder.is_dir():
        pytest.skip(f"the corpus {name} is not in ../shared/data")
    return folder


def lacking(what):
    """CI installs what a developer's machine may lack."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def command(program, *parts):
    """Strings are split at spaces; paths are not."""
    words = [w for part in parts for w in (part.split() if isinstance(part, str) else [part])]
    return [str(Path(sysconfig.get_path("scripts"), program)), *map(str, words)]


def run(program, *parts, ok=True, env=None, **options):
    argv = command(program, *parts)
    if program.startswith(("fairseq-", "simuleval")) and not env:
        with forked(argv, **options) as fork:
            done = fork.wait(timeout=400)
    else:
        options |= {"env": os.environ | (env or {}), "encoding": "utf-8"}
        done = subprocess.run(argv, capture_output=True, timeout=400, **options)
    assert (done.returncode == 0) == ok, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def run_quickly(program, *words, input=""):
    """What a program prints, without a new start of Python. The program must succeed."""
    if program != "simulwait":
        with forked([*command(program), *words], input) as fork:
            done = fork.wait(timeout=400)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout
    out = io.StringIO()
    with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(input.encode()))), redirect_stdout(out):
        main(words)
    return out.getvalue()


def quick_jobs():
    """A context in which a recipe runs its commands by ``run_quickly``, one after another."""

    def execute(argv, slot, log):
        with log.open("a", encoding="utf-8") as file:
            file.write(run_quickly(*argv))
        return ()

    return patch.multiple("simulwait.experiment.runner", _execute=execute, _POLL_SECONDS=0)


def training_arguments(data, folder, *flags):
    fixed = "--task simul_translation --num-workers 0 --log-format json --no-epoch-checkpoints"
    return data, "--user-dir", USER_DIR, "--save-dir", folder, fixed, f"--seed {1 + SEED}", *flags


def train(data, folder, *flags, **options):
    return run("fairseq-train", *training_arguments(data, folder, "--cpu", *flags), **options)


def logged(output, kind):
    """fairseq's JSON log lines of one kind: train, train_inner or valid."""
    marker = f"| {kind} | {{"
    return [
        json.loads("{" + line.partition(marker)[2])
        for line in output.splitlines()
        if marker in line
    ]


def simulwait(*parts):
    """The program, in this process."""
    main(command("simulwait", *parts)[1:])


def refusal(*parts):
    """The one message with which the program refuses."""
    with pytest.raises(SystemExit) as stop:
        simulwait(*parts)
    assert isinstance(stop.value.code, str) and "\n" not in stop.value.code
    return stop.value.code


@contextmanager
def server_process(model, *flags, program=None):
    """With its address, as host:port."""
    argv = command("simulwait", "serve --port 0 --model", model, *flags)
    argv[:1] = program or argv[:1]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split("/")[2]
        finally:
            process.kill()


@contextmanager
def serving(model, *flags):
    with server_process(model, *flags) as (_, address):
        yield address


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def random_lstm(seed=0, types=10, width=8, layers=2, dtype=torch.float32, kind=Lstm):
    """With weights so large that the source matters, and that it waits, repeats and ends."""
    torch.manual_seed(seed + 100 * SEED)
    model = kind(LstmSize(types, types, width, width + 2, layers, width, width, layers, width, 0.0))
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.normal_(std=0.0 if "bias" in name else 2.0 if "embedding" in name else 0.8)
        model.output.bias[[WAIT, EOS]] = 1.0
    return model.to(dtype).eval()


def random_multipath(kind, seed=0, types=10, dtype=torch.float32, family="multipath"):
    """With weights so large that the source matters, and that the head both reads and writes."""
    torch.manual_seed(seed + 100 * SEED)
    size = {"source_types": types, "target_types": types, "width": 8, "dropout": 0.0}
    size |= {"encoder_layers": 2, "decoder_layers": 2}
    if kind == "transformer":
        size |= {"joint_layers": 2, "ffn_width": 8, "heads": 2}
    model = untrained(f"{family}_{kind}", size)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.dim() > 1 and not name.startswith(("head", "gate")):
                parameter.normal_(std=0.8)
        head = model.gate if family == "gated" else model.head
        (head.decide if family == "gated" else head.decide[-1]).bias.zero_()
        head.features.weight.mul_(2 if family == "gated" else 8)
    return model.to(dtype).eval()


def using(kernels):
    """A context in which the LSTMs train with these kernels."""
    return patch.object(LstmBase, "kernels", kernels)


def random_sentences(seed, count, longest=7, types=10):
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(1, longest + 1, (count,), generator=generator).tolist()
    draws = (torch.randint(CONTROL_TOKENS, types, (n,), generator=generator) for n in lengths)
    return [[*draw.tolist(), EOS] for draw in draws]


def padded(rows):
    return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, PAD)


def random_translator(system, seed=0, device="cpu", weights="fp32"):
    """Its words are the letters a to f. ``system`` may also be the kind of a multipath model."""
    if system == "bidirectional":
        return Translator(Bidirectional(seed))
    vocabulary = Vocabulary(["<s>", "<pad>", "</s>", "<unk>", *"abcdef"])
    card = Card(vocabulary, vocabulary, system=system, length_ratio=1.5, backbone="random")
    card.waitk, card.mean_source_length = 3 if system == "waitk" else None, 6
    if system.endswith("_free"):
        system, card.pace = system.removesuffix("_free"), "free"
    if system in MULTIPATH:
        card.system, card.lags = "multipath", [(1, math.log(2)), (5, math.log(0.02))]
        model = random_multipath(system, seed)
    elif system == "transformer_ctc_wait":
        card.system, card.lags = "ctc_wait", [(1, -2.0), (5, 2.0)]
        model = random_multipath("transformer", seed, family="gated")
    elif system == "ctc_wait":
        card.system, card.lags = "ctc_wait", [(1, -2.0), (5, 2.0)]
        model = random_lstm(seed, kind=GatedLstm)
        model.gate.decide.weight.data.sub_(model.gate.decide.weight.data.mean()).mul_(0.1)
    else:
        model = random_lstm(seed)
    return Translator(as_model(card, model.to(device).requires_grad_(False), weights))


def streamed(translator, sentence, **settings):
    """What a stream gives out, after how many words, and its trace."""
    stream, units, delays = translator.stream(**settings), [], []
    words = sentence.split()
    for read, word in [*enumerate(words, 1), (len(words), None)]:
        written = stream.finish() if word is None else stream.push(word)
        units += written
        delays += [read] * len(written)
    return units, delays, stream.trace


def simuleval(model, source, target, out, *flags, **options):
    agent = "--agent-class simulwait.agent.Agent --no-progress-bar --model"
    files = "--source", source, "--target", target, "--output", out
    return run("simuleval", agent, model, *files, *flags, **options)
