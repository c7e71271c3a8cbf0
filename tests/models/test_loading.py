"""From a name, or from two languages, to a model: on the hub, in its cache, or in a folder."""

import functools
import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import simulwait
from helpers import refusal
from hub_mock import files_of, mock_hub
from simulwait import InputError
from simulwait.core.threads import thread_count
from simulwait.networks.loading import SHIPPED
from simulwait.pretrained import conversion, ct2, hub, loading
from simulwait.pretrained.defaults import candidates
from simulwait.pretrained.engine import Request
from simulwait.pretrained.ort import OnnxRuntime
from simulwait.text.languages import named
from simulwait.translation.loading import is_pretrained, load_any

TEXTS = ["red cats see old dogs", "dogs"]
OPUS, M2M = "Helsinki-NLP/opus-mt-en-de", "facebook/m2m100_418M"


@pytest.fixture(autouse=True)
def remote(tmp_path):
    with mock_hub(tmp_path / "cache") as served:
        yield served


@pytest.fixture(autouse=True)
def conversions(tmp_path, monkeypatch):
    place = functools.partial(conversion.cached_assets_path, assets_dir=tmp_path / "assets")
    monkeypatch.setattr(conversion, "cached_assets_path", place)


def pair(source, target, name=None):
    return simulwait.load(name, source_lang=source, target_lang=target)


def test_a_bundle_loads_from_the_hub_on_a_plain_install_and_then_offline(remote, monkeypatch):
    expected, files = simulwait.load().translate(["I like dogs."]), files_of(SHIPPED)
    remote.add("someone/enja", files | {"own.py": b"raise SystemExit"})
    remote.add("someone/t5", {"config.json": b"{}"})
    monkeypatch.delitem(sys.modules, "transformers")
    monkeypatch.setattr("simulwait.core.errors.find_spec", lambda name: None)
    assert simulwait.load("someone/enja").translate(["I like dogs."]) == expected
    assert not any("own.py" in path for path in remote.requests)
    assert "[pretrained]" in refusal("translate --model someone/t5")
    remote.is_down = True
    assert pair("en", "ja", "someone/enja").translate(["I like dogs."]) == expected


def test_a_bad_name_and_no_network_are_told_apart(remote):
    assert "no such file, nor a model" in refusal("translate --model someone/something")
    remote.is_down, remote.requests = True, []
    assert "cannot be reached" in refusal("translate --model someone/something")
    assert len(remote.requests) == 1  # It does not wait for the network to come back.


@pytest.mark.parametrize(("name", "family"), [(OPUS, "marian"), (M2M, "m2m100")])
def test_a_default_model_that_ran_once_runs_offline(remote, built, capsys, name, family):
    remote.add(name, files_of(built(family)[0]), converted=True)
    expected = pair("en", "de").translate(TEXTS)
    assert expected == pair("en", "de", built(family)[0]).translate(TEXTS)
    assert not any("pytorch_model.bin" in path for path in remote.requests)
    version, remote.is_down = hub.open_files(name).version, True
    capsys.readouterr()
    assert pair("en", "de").translate(TEXTS) == expected
    assert f"translating with {name}" in capsys.readouterr().err
    files = hub.open_files(name)
    assert files.version == version and conversion.converted(files, "float32")


@pytest.mark.parametrize(
    ("target", "expected"),
    [("hi", M2M), ("ar", "opus-mt-en-ar"), ("vi", "opus-mt-en-vi"), ("tl", "opus-mt-en-tl")],
)
def test_the_first_choice_is_the_model_with_the_better_published_score(target, expected):
    assert candidates(named("en"), named(target))[0].endswith(expected)


def test_m2m100_is_loaded_for_hindi_although_opus_has_the_pair(remote, built, capsys):
    remote.add(M2M, files_of(built("m2m100")[0]))
    remote.add("Helsinki-NLP/opus-mt-en-hi", files_of(built("marian")[0]))
    pair("en", "hi")
    assert M2M in capsys.readouterr().err and not any("opus" in path for path in remote.requests)


def test_a_look_at_a_newer_commit_does_not_hide_the_downloaded_one(remote, built):
    remote.add(M2M, files := files_of(built("m2m100")[0]))
    expected = pair("en", "de").translate(TEXTS)
    remote.add(M2M, files | {"README.md": b"new"})
    remote.add(OPUS, files_of(built("marian")[0]))
    hub.open_files(OPUS)  # Its weights are not downloaded.
    with pytest.raises(InputError, match="no pretrained model for English into Esperanto; name"):
        pair("en", "eo")
    remote.is_down = True
    assert pair("en", "de").translate(TEXTS) == expected


def test_the_shipped_model_is_the_last_choice_for_its_own_pair(remote, built, capsys):
    remote.is_down = True
    assert "犬" in pair("en", "jpn").translate(["I like dogs."])[0].text
    assert "with the shipped model" in capsys.readouterr().err
    assert "cannot be reached" in refusal("translate --source-lang en --target-lang de")
    remote.is_down = False
    remote.add(M2M, files_of(built("m2m100")[0]))
    assert pair("en", "ja").target_unit == "char"
    assert f"translating with {M2M}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--source-lang de", "the shipped model translates English into Japanese only"),
        ("--source-lang deu_Latn", "English into Japanese only"),
        (f"--model {SHIPPED} --target-lang de", "English into Japanese only"),
        ("--target-lang de", "give both"),
        ("--source-lang en --target-lang de,fr", "'de,fr' is not one language"),
        (f"--model {SHIPPED} --target-lang ja,fr", "'ja,fr' is not one language"),
        ("--source-lang en+de", "is not one language"),
    ],
)
def test_languages_that_cannot_be_served_are_refused(flags, message):
    assert message in refusal("translate", flags)


def test_a_mistyped_path_is_not_taken_for_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    assert is_pretrained("Helsinki-NLP/opus-mt-de-en") and is_pretrained("t5-small", "de")
    assert not any(map(is_pretrained, ["runs/typo", "a/b/c", "a/b.pt", "typo", "runs", None]))


def test_no_pickle_is_opened_and_no_code_is_run(built, tmp_path):
    folder = Path(shutil.copytree(built("marian")[0], tmp_path / "model"))
    (folder / "model.safetensors").unlink()
    config = json.loads((folder / "config.json").read_text())
    for name in "pytorch_model.bin", "adapter_model.bin":
        torch.save(built("marian")[2].state_dict(), folder / name)
        with pytest.raises(InputError, match="opens no pickles"):
            simulwait.load(folder)
        config["transformers_weights"] = "adapter_model.bin"
        (folder / "config.json").write_text(json.dumps(config))
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="code of its own"):
        simulwait.load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_model_is_converted_once_and_a_killed_conversion_leaves_no_harm(
    built, tmp_path, monkeypatch
):
    folder = shutil.copytree(built("llama")[0], tmp_path / "own")
    load, convert = functools.partial(pair, "en", "de", folder), conversion._Converter.convert

    def killed(self, place, **options):
        convert(self, place, **options)
        Path(place, "model.bin").write_bytes(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(conversion._Converter, "convert", killed)
        load()
    expected = load().translate(TEXTS)
    monkeypatch.setattr(conversion._Converter, "convert", killed)
    assert load().translate(TEXTS) == expected
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes())
    with pytest.raises(KeyboardInterrupt):  # New weights are converted again.
        load()


def test_two_target_languages_share_their_weights_and_run_side_by_side(built):
    translators = [pair("en", target, built("m2m100")[0]) for target in ("de", "ja")]
    assert len({id(own.model._engine._network._weights) for own in translators}) == 1
    alone = [own.translate(TEXTS * 3, waitk=1) for own in translators]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda own: own.translate(TEXTS * 3, waitk=1), translators)) == alone


def test_a_long_draft_holds_up_no_other_thread(built, monkeypatch):
    files = hub.open_files(built("marian")[0])
    engine, passes, waiting = OnnxRuntime(files, False, 1), [], []
    long, short = (
        [Request(files.tokenizer(text).input_ids, [], steps, goes_on=True)]
        for text, steps in zip(TEXTS, (30, 2), strict=True)
    )
    expected = [OnnxRuntime(files, False, 1).extend(own, 1, False)[0][0] for own in (long, short)]

    def compute(trees, usual=engine._network.compute):
        passes.append(len(trees[0].source))
        if not waiting:
            waiting.append(pool.submit(engine.extend, short, 1, False))
        # The short request is never the slower thread, however the machine is loaded.
        while passes[-1] == passes[0] and not (waiting[0].done() or engine._lock.queue.locked()):
            time.sleep(0.001)
        usual(trees)

    monkeypatch.setattr(engine._network, "compute", compute)
    with ThreadPoolExecutor(1) as pool:
        found = [engine.extend(long, 1, False)[0][0], waiting[0].result()[0][0]]
    assert found == expected and len(set(passes[:10])) == 2 and len(set(passes[10:])) == 1


def test_the_default_threads_follow_the_environment_and_not_torch(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    for stated, expected in ("6,1", 6), ("", 8), ("0", 8), ("many", 8):
        monkeypatch.setenv("OMP_NUM_THREADS", stated)
        assert (thread_count(None), thread_count(None, most=4)) == (expected, 4)
    assert thread_count(12, most=4) == 12
    with pytest.raises(InputError, match="at least 1"):
        thread_count(0)


@pytest.mark.parametrize(("threads", "expected"), [(None, 2), (3, 3)])
def test_each_engine_gets_its_threads_whatever_torch_has(built, monkeypatch, threads, expected):
    def engine(family):
        files = hub.open_files(built(family)[0])
        return loading.engine_for(files, torch.device("cpu"), "fp32", threads=threads)

    given = []
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(torch, "set_num_threads", given.append)  # It stays at one.
    monkeypatch.setattr(ct2.DecoderOnly, "network_class", lambda *_, **o: o["intra_threads"])
    session = engine("marian")._network._weights.decoder
    assert session.get_session_options().intra_op_num_threads == expected
    assert engine("llama")._network == expected and not given
    engine("granite")
    load_any(None, "cpu", None, None, None, None, None, threads)
    assert given == [expected, *filter(None, [threads])]
