"""`simulwait learn`, on tiny models."""

import copy
import json
import math
import random
import shutil
from pathlib import Path
from statistics import quantiles
from unittest.mock import patch

import pytest
import torch
from safetensors.torch import load_file

import families
import simulwait as package
from families import say
from helpers import DEVICES, quick_jobs, refusal, simulwait, streamed, write_lines
from simulwait import InputError
from simulwait.pretrained.engine import Continuation
from simulwait.pretrained.glossary import Glossary
from simulwait.pretrained.hub import open_files
from simulwait.pretrained.learn import tuning
from simulwait.pretrained.learn.corpus import CorpusSentence, with_references
from simulwait.pretrained.learn.examples import whole
from simulwait.pretrained.learn.heads import best_heads
from simulwait.pretrained.learn.loss import Taught, safety, waiting_loss
from simulwait.pretrained.learn.run import Options, learn
from simulwait.pretrained.loading import open_model
from simulwait.pretrained.model import PretrainedModel
from simulwait.pretrained.profile import Profile, read_profile
from simulwait.translation.translator import Translator

CPU, UPDATES = torch.device("cpu"), 24
TEXTS = ["red cats see old dogs today", "dogs", "today red dogs see cats"]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    rng = random.Random(0)
    lines = [say(rng.sample(range(6), rng.randint(3, 6)), "en") for _ in range(170)]
    return write_lines(tmp_path_factory.mktemp("text") / "mono.en", lines)


def test_a_choice_is_as_safe_as_the_teacher_finds_it():
    best = torch.tensor([[1, 2], [3, 2], [2, 1]])
    probabilities = torch.tensor([[0.8, 0.2], [0.5, 0.25], [0.9, 0.1]])
    taught = Taught(best, probabilities, torch.zeros(3, dtype=torch.bool), torch.arange(3) > 0)
    joins = torch.zeros(5, dtype=torch.bool)
    assert safety(torch.tensor([1, 2, 4]), taught, joins).tolist() == [1, 0.5, 0]
    joins[3] = True  # the first word would be cut short
    assert safety(torch.tensor([1, 2, 4]), taught, joins).tolist() == [0.5, 0.5, 0]


def test_the_gate_learns_to_wait_before_a_wrong_piece_and_the_words_follow_the_teacher():
    logits = torch.tensor([[0.0, 2, 0, 0]] * 2, requires_grad=True)
    best, probabilities = torch.tensor([[1, 2], [2, 3]]), torch.tensor([[0.9, 0.1]] * 2)
    never = torch.zeros(2, dtype=torch.bool)
    taught, ends = Taught(best, probabilities, never, never), torch.tensor([0])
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
    with pytest.raises(InputError, match="made for en into de only"):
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
    learned = Profile("marian", "en", "de", 1.0, [(1.0, 0.0), (5.0, 5.0)])
    translator = Translator(PretrainedModel(files, prompt, engine, Glossary({}), learned))
    (trace,) = translator.translate(TEXTS[:1], lag=math.inf, beam=beam, checks=False)
    assert trace.text == say(range(words), "de")


@pytest.mark.parametrize("lora", [None, 2])
def test_a_stopped_run_goes_on_to_the_same_weights(built, text, tmp_path, monkeypatch, lora):
    def run(out, updates=UPDATES):
        options = Options(lora=lora)
        return learn(built("marian")[0], None, None, text, tmp_path / out, updates, CPU, options)

    def counted(*given):
        calls.append(None)
        if len(calls) == 15:
            raise KeyboardInterrupt
        return waiting_loss(*given)

    monkeypatch.setattr(tuning, "_PIECES_AT_ONCE", 10_000)  # so an update is one call
    expected, calls = run("whole"), []
    monkeypatch.setattr(tuning, "_SAVED_EVERY", 10)
    monkeypatch.setattr(tuning, "waiting_loss", counted)
    with pytest.raises(KeyboardInterrupt):
        run("stopped")
    with pytest.raises(InputError, match="`simulwait learn` has not finished it"):
        package.load(tmp_path / "stopped")
    with pytest.raises(InputError, match="has a run of another"):
        run("stopped", UPDATES + 1)
    assert run("stopped") == expected and len(calls) == 15 + UPDATES - 10
    first, second = (tmp_path / out / "model.safetensors" for out in ("whole", "stopped"))
    assert first.read_bytes() == second.read_bytes()
    with pytest.raises(InputError, match="is not empty"):
        run("whole")


@quick_jobs()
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


def stored(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.mark.parametrize("family", ["t5", "llama"])
def test_a_profile_alone_changes_no_weight_and_serves_as_a_model(built, text, tmp_path, family):
    model, out = Path(shutil.copytree(built(family)[0], tmp_path / "model")), tmp_path / "profile"
    before, pair = stored(model), {"source_lang": "en", "target_lang": "de"}
    flags = "--source-lang en --target-lang de --updates 0 --text"
    simulwait("learn --model", model, flags, text, "--out", out)
    assert stored(model) == before and list(stored(out)) == ["simulwait.json"]
    profile = read_profile(out)
    assert profile.heads == [[0, 0], [0, 1]]
    assert profile.lags[0][0] < profile.lags[-1][0]
    own, plain = package.load(out, weights="fp32"), package.load(model, weights="fp32", **pair)
    full = [m.translate(TEXTS, lag=math.inf, checks=False) for m in (own, plain)]
    assert [trace.text for trace in full[0]] == [trace.text for trace in full[1]]
    traces = plain.translate(text.read_text("utf-8").splitlines(), lag=math.inf, checks=False)
    low, _, high = quantiles(len(trace.delays) / trace.source_length for trace in traces)
    assert 0 < low <= profile.length_ratio <= high
    assert own.translate(TEXTS, alignatt=0)[0].delays[0] < 6
    assert "was made by `learn`" in refusal(
        "learn --model", out, flags, text, "--out", tmp_path / "b"
    )
    shutil.rmtree(model)
    with pytest.raises(InputError, match="no longer there"):
        package.load(out)


def test_the_heads_are_those_whose_distance_tells_a_safe_piece():
    generator = torch.Generator().manual_seed(0)
    safe = (torch.rand(400, generator=generator) > 0.5).float()
    attention = torch.rand(400, 6, 4, generator=generator)
    attention[:, 0] = torch.tensor([9.0, 0, 0, 0])  # It always looks at the last word.
    attention[:, 1, 0] += 9 * safe  # It tells the opposite.
    # Each of two heads is right for half of the pieces.
    attention[:200, 2, 0] += 9 * (1 - safe[:200])
    attention[200:, 5, 0] += 9 * (1 - safe[200:])
    assert sorted(best_heads(safe, attention, 2)) == [2, 5]


@pytest.mark.parametrize("family", ["t5", "llama"])
def test_adapters_are_merged_into_a_folder_that_gives_their_scores(built, text, tmp_path, family):
    files, prompt = open_model(model := built(family)[0], "en", "de")
    before, engine = stored(model), EndsEarly([], [], 0, 1)
    form = PretrainedModel(files, prompt, engine, Glossary({})).format
    with patch.object(tuning, "has_bf16", lambda device: False):
        student = tuning.Student(files, form, CPU, is_whole=False)
        student.add_adapters(2)
        pairs = with_references(
            files, form, [CorpusSentence(("red", "cats", "see"), "alte Hunde heute")]
        )
        examples = [whole(form, *pairs[0])]
        untuned = student._scores(examples).detach()
        student.tune(student.teacher_targets(pairs, True), 8, tmp_path / "tuning.pt")
        tuned = student._scores(examples).detach()
        student.save(tmp_path / "merged")
        merged = tuning.Student(open_files(str(tmp_path / "merged")), form, CPU, is_whole=False)
        torch.testing.assert_close(merged._scores(examples), tuned, atol=1e-3, rtol=1e-3)
    assert (tuned - untuned).abs().max() > 0.1 and stored(model) == before
    old, new = (load_file(Path(f) / "model.safetensors") for f in (model, tmp_path / "merged"))
    ranks = [torch.linalg.matrix_rank(new[k] - old[k], rtol=1e-3) for k in old if old[k].dim() == 2]
    assert max(ranks) == 2


def test_references_teach_their_own_words(built, text, tmp_path):
    lines = text.read_text("utf-8").splitlines()
    # Against all that the model knows, every sentence has the same translation.
    references = write_lines(tmp_path / "de", ["heute Hunde sehen"] * len(lines))
    flags = "--updates 500 --text", text, "--reference", references
    with patch.object(tuning, "_RATE", 1e-2):
        simulwait("learn --model", built("marian")[0], *flags, "--out", tmp_path / "new")
    shares = []
    for model in built("marian")[0], tmp_path / "new":
        traces = package.load(model).translate(lines, lag=math.inf, checks=False)
        shares.append(sum(trace.text.startswith("heute") for trace in traces) / len(lines))
    assert shares[0] < 0.5 and shares[1] > 0.8
    short = write_lines(tmp_path / "short", ["heute"])
    assert "has 1 line" in refusal(
        "learn --model", built("marian")[0], *flags[:-1], short, "--out", tmp_path / "b"
    )


@pytest.mark.parametrize(
    ("lags", "said"),
    [
        ([0.2, 0.4], "only at 1.0 words"),
        ([0.4, 5.25], "from 1.0 to 5.2"),
        ([2, 6], "from 2.0 to 6.0"),
    ],
)
def test_the_last_message_names_only_lags_that_can_be_asked_for(tmp_path, capsys, lags, said):
    profile = Profile("m", "en", "de", 1.0, [(lag, 0.0) for lag in lags])
    with patch("simulwait.pretrained.learn.run.learn", return_value=profile):
        simulwait("learn --text", tmp_path / "text", "--out", tmp_path / "out")
    assert said in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--updates 0 --lora 4", "changes no weight"), ("--model http://127.0.0.1:9/v1", "weights")],
)
def test_what_cannot_be_learned_is_refused(text, tmp_path, flags, message):
    assert message in refusal("learn", flags, "--text", text, "--out", tmp_path / "out")
