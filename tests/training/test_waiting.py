"""`simulwait learn`, on tiny models."""

import copy
import json
import math
import random
import shutil
from unittest.mock import patch

import pytest
import torch

import families
import simulwait as package
from families import say
from helpers import DEVICES, simulwait, streamed, write_lines
from simulwait import InputError
from simulwait.models.pretrained.engine import Continuation
from simulwait.models.pretrained.glossary import Glossary
from simulwait.models.pretrained.learned import Learned
from simulwait.models.pretrained.loading import open_model
from simulwait.models.pretrained.model import PretrainedModel
from simulwait.models.translator import Translator
from simulwait.training.losses.waiting import Taught, safety, waiting_loss
from simulwait.training.waiting import tuning
from simulwait.training.waiting.run import learn

CPU, UPDATES = torch.device("cpu"), 24
TEXTS = ["red cats see old dogs today", "dogs", "today red dogs see cats"]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    rng = random.Random(0)
    lines = [say(rng.sample(range(6), rng.randint(3, 6)), "en") for _ in range(170)]
    return write_lines(tmp_path_factory.mktemp("text") / "mono.en", lines)


def test_a_choice_is_as_safe_as_the_teacher_finds_it():
    best = torch.tensor([[1, 2], [3, 2], [2, 1]])
    chances = torch.tensor([[0.8, 0.2], [0.5, 0.25], [0.9, 0.1]])
    taught = Taught(best, chances, torch.zeros(3, dtype=torch.bool), torch.arange(3) > 0)
    joins = torch.zeros(5, dtype=torch.bool)
    assert safety(torch.tensor([1, 2, 4]), taught, joins).tolist() == [1, 0.5, 0]
    joins[3] = True  # the first word would be cut short
    assert safety(torch.tensor([1, 2, 4]), taught, joins).tolist() == [0.5, 0.5, 0]


def test_the_gate_learns_to_wait_before_a_wrong_piece_and_the_words_follow_the_teacher():
    logits = torch.tensor([[0.0, 2, 0, 0]] * 2, requires_grad=True)
    best, chances = torch.tensor([[1, 2], [2, 3]]), torch.tensor([[0.9, 0.1]] * 2)
    never = torch.zeros(2, dtype=torch.bool)
    taught, ends = Taught(best, chances, never, never), torch.tensor([0])
    words, gate = waiting_loss(logits, taught, ends, torch.zeros(4, dtype=torch.bool))
    (of_gate,), (of_words,) = (
        torch.autograd.grad(loss, logits, retain_graph=True) for loss in (gate, words)
    )
    assert of_gate[0, 0] > 0 > of_gate[1, 0]
    assert of_words[1, 2] < 0 < of_words[1, 1] and not of_words[:, 0].any()


def sure_teacher(built, family, folder):
    """The family's tiny model, trained on until its translations have no near ties. It is to put
    the words in one fixed order, because a T5 of one layer cannot learn to follow the source's."""
    _, tokenizer, network = built(family)
    network, rng, updates = copy.deepcopy(network), random.Random(1), 200
    optimizer = torch.optim.Adam(network.parameters(), lr=7e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, updates)
    for _ in range(updates):
        optimizer.zero_grad()
        with patch("families.say", lambda ns, to: say(ns if to == "en" else sorted(ns), to)):
            families._loss(family, tokenizer, network, rng).backward()
        optimizer.step()
        schedule.step()
    network.save_pretrained(shutil.copytree(built(family)[0], folder))
    return folder


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["t5", "mbart50", "llama"])
def test_the_folder_serves_as_a_model(built, text, tmp_path, family, device):
    flags = f"--source-lang en --target-lang de --updates {UPDATES} --device {device} --text"
    taught_by = sure_teacher(built, family, tmp_path / "teacher")
    simulwait("learn --model", taught_by, flags, text, "--out", tmp_path / "new")
    lags = [lag for lag, _ in json.loads((tmp_path / "new/simulwait.json").read_text())["lags"]]
    assert lags == sorted(lags) and lags[0] < lags[-1]
    assert not (tmp_path / "new/unfinished").exists()
    translator = package.load(tmp_path / "new", weights="fp32", device=device)
    teacher = package.load(taught_by, weights="fp32", source_lang="en", target_lang="de")
    lines = text.read_text("utf-8").splitlines()[:40]
    full, taught = (
        model.translate(lines, lag=math.inf, checks=False) for model in (translator, teacher)
    )
    same = sum(a.text == b.text for a, b in zip(full, taught, strict=True))
    assert same >= 36
    traces = translator.translate(TEXTS, lag=1)
    assert traces[0].delays[0] < 6
    assert [streamed(translator, line, lag=1)[2] for line in TEXTS] == traces
    with pytest.raises(InputError, match="for en into de only"):
        package.load(tmp_path / "new", source_lang="en", target_lang="fr")


class EndsEarly:
    """An engine that knows one translation, and would end it after the first word."""

    attends = False

    def __init__(self, first, rest, end, probability):
        self.first, self.pieces, self.log_prob = (
            len(first),
            [*first, *rest, end],
            math.log(probability),
        )

    def extend(self, requests, beam, detailed):
        target, steps = requests[0].target, requests[0].steps
        if len(target) <= self.first and not requests[0].goes_on:
            pieces = [*self.pieces[len(target) : self.first], self.pieces[-1]]
            return [Continuation(pieces, [0.0] * len(pieces[1:]) + [self.log_prob], None)]
        return [Continuation(self.pieces[len(target) :][:steps], [], None)]


@pytest.mark.parametrize("beam", [1, 2])
@pytest.mark.parametrize(("probability", "words"), [(0.6, 6), (0.99, 1)])
def test_a_doubtful_end_of_an_ended_source_loses_no_text(built, beam, probability, words):
    files, prompt = open_model(built("marian")[0], "en", "de")
    first, rest = (
        files.tokenizer(say(numbers, "de"), add_special_tokens=False).input_ids
        for numbers in ([0], range(1, 6))
    )
    engine = EndsEarly(first, rest, files.tokenizer.eos_token_id, probability)
    learned = Learned("marian", "en", "de", 1.0, [(1.0, 0.0), (5.0, 5.0)])
    translator = Translator(PretrainedModel(files, prompt, engine, Glossary({}), learned))
    (trace,) = translator.translate(TEXTS[:1], lag=math.inf, beam=beam, checks=False)
    assert trace.text == say(range(words), "de")


def test_a_run_that_is_stopped_goes_on_to_the_same_weights(built, text, tmp_path, monkeypatch):
    def run(out, updates=UPDATES):
        return learn(built("marian")[0], None, None, text, tmp_path / out, updates, CPU)

    def counted(*given):
        calls.append(None)
        if len(calls) == 15:
            raise KeyboardInterrupt
        return waiting_loss(*given)

    expected, calls = run("whole"), []
    monkeypatch.setattr(tuning, "_SAVED_EVERY", 10)
    monkeypatch.setattr(tuning, "waiting_loss", counted)
    with pytest.raises(KeyboardInterrupt):
        run("stopped")
    with pytest.raises(InputError):
        package.load(tmp_path / "stopped")
    with pytest.raises(InputError, match="has a run of another"):
        run("stopped", UPDATES + 1)
    assert run("stopped") == expected and len(calls) == 15 + UPDATES - 10
    first, second = (tmp_path / out / "model.safetensors" for out in ("whole", "stopped"))
    assert first.read_bytes() == second.read_bytes()
    with pytest.raises(InputError, match="is not empty"):
        run("whole")


def test_a_recipe_learns_and_names_its_rows_for_it(built, text, tmp_path):
    write_lines(tmp_path / "test.en", TEXTS[:1])
    write_lines(tmp_path / "test.de", [say(range(6), "de")])
    models = {
        "new": {"pretrained": str(built("marian")[0]), "learn": f"{text} --updates {UPDATES}"},
        "again": {"pretrained": str(tmp_path / "out/models/new/model")},
    }
    recipe = {"corpus": {"source": "en", "target": "de"}, "models": models}
    write_lines(tmp_path / "recipe.yaml", [json.dumps(recipe)])
    simulwait(
        "run", tmp_path, "--device cpu --jobs 1 --data-dir", tmp_path, "--out", tmp_path / "out"
    )
    rows = json.loads((tmp_path / "out/results.json").read_text("utf-8"))["rows"]
    assert [row["system"] for row in rows] == ["learned_wait"] * 2
    assert not any(row["simuleval"]["differing_sentences"] for row in rows)


def test_too_little_text_is_refused(built, tmp_path):
    few = write_lines(tmp_path / "few.en", TEXTS * 100)
    with pytest.raises(InputError, match="has 2 different sentences"):
        learn(built("marian")[0], None, None, few, tmp_path / "out", UPDATES, CPU)
    assert not (tmp_path / "out").exists()
