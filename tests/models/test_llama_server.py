"""`--model URL` with llama.cpp's real server and SmolLM2-135M."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import simulwait
from changes import CHAT, weights
from helpers import piped
from scripted_room import eventually, fetch, open_room, tones

pytestmark = [
    pytest.mark.real_model,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server"),
]

LONG = 1200  # seconds, after which a test has hung
TEXT, FLAGS = "I love my old dog.", "--source-lang en --target-lang fr --waitk 3"


def write_gguf(path):
    """llama.cpp's own converter is not in its packages."""
    import gguf

    config, tokenizer, settings = (
        json.loads(Path(hf_hub_download(CHAT, f"{name}.json")).read_text("utf-8"))
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(heads["q_proj"]), out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    pieces = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2"), out.add_tokenizer_pre("smollm"), out.add_token_list(pieces)
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    out.add_token_types([kinds[piece in special] for piece in pieces])
    merges = tokenizer["model"]["merges"]
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    out.add_eos_token_id(config["eos_token_id"]), out.add_add_bos_token(False)
    out.add_chat_template(settings["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(hf_hub_download(CHAT, "model.safetensors")).items():
        if count := heads.get(name.split(".")[-2]):  # Its rotary pairs are neighbouring rows.
            weight = weight.view(count, 2, -1, weight.size(1)).transpose(1, 2).reshape(weight.shape)
        is_rounded = weights("fp32") == "int8" and weight.dim() == 2
        kind = gguf.GGMLQuantizationType["Q8_0" if is_rounded else "F32"]
        data = gguf.quantize(weight.float().numpy(), kind)
        out.add_tensor(names.get_name(name, [".weight"]), data, raw_dtype=kind)
    out.write_header_to_file(), out.write_kv_data_to_file(), out.write_tensors_to_file()
    out.close()


class LlamaServer:
    def __init__(self, model):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.model, self.port = model, free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        flags = f"--host 127.0.0.1 --port {self.port} -t 1 -c 512 -np 1 --no-warmup --log-disable"
        self.process = subprocess.Popen(["llama-server", "-m", self.model, *flags.split()])
        while self.process.poll() is None:
            with suppress(OSError):  # It refuses this until it has loaded its model.
                return fetch(f"http://127.0.0.1:{self.port}/health")
            time.sleep(0.05)
        pytest.fail("llama-server has ended")

    def kill(self):
        self.process.kill(), self.process.wait()


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    write_gguf(model := tmp_path_factory.mktemp("llama") / "model.gguf")
    server = LlamaServer(model)
    server.start()
    yield server
    server.kill(), model.unlink()


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """No call runs out of time on a slow machine, and a sentence's end waits for a restart."""
    monkeypatch.setattr("simulwait.pretrained.server.model._MID_SENTENCE", (LONG, 0))
    monkeypatch.setattr("simulwait.pretrained.server.model._AT_THE_END", (LONG, LONG))


def test_the_pipe_translates_while_it_reads(llama):
    line = json.loads(piped(TEXT, f"translate --format jsonl {FLAGS} --model {llama.url}"))
    assert line["delays"][0] < 5 and "not translated" not in line["prediction"]


def test_it_goes_on_from_the_committed_words_after_a_kill_and_a_restart(llama):
    translator = simulwait.load(llama.url, source_lang="en", target_lang="fr")
    assert translator.model._chat.can_continue and translator.model._chat.gives_scores
    stream = translator.stream(waitk=3)
    early = stream.push("I love my old")
    llama.kill()
    assert early and stream.push("dog") == []
    restart = threading.Thread(target=llama.start)
    restart.start()
    late = stream.finish()
    restart.join()
    assert stream.text.split() == early + late and "not translated" not in stream.text


def test_a_room_loses_nothing_when_the_server_is_killed_in_mid_sentence(
    llama, tmp_path, monkeypatch
):
    said = ["I", "love", "my", "old", "dog!", "The", "sky", "is", "blue!"]
    monkeypatch.setattr("scripted_room.word", said.__getitem__)
    translator = simulwait.load(llama.url, source_lang="en", target_lang="fr")
    with open_room(tmp_path, {"fr": translator}, waitk=3) as room:
        room.connect("test")
        room.hear(tones(range(5)))
        assert room.wait(LONG) and (early := room.transcripts["fr"].snapshot.open)
        llama.kill()
        room.hear(tones(range(5, 9)))
        eventually(lambda: "de:is" in room.transcripts["de"].as_text())  # which does not wait
        assert room.transcripts["fr"].snapshot.total == 0
        llama.start()
        room.end_source()
        assert room.wait(LONG)
        first, second = room.transcripts["fr"].as_text().splitlines()
    assert first.startswith(early) and second
    assert "not translated" not in first + second and "[…]" not in first + second
