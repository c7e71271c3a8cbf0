"""A tiny model of each family, with its real network and tokenizer classes. Each learns for a
moment to translate six words, so that it ends its sentences and heeds its language tags."""

import io
import json
import os
import random

import sentencepiece
import torch
import transformers as hf
from tokenizers import ByteLevelBPETokenizer

SEED = int(os.environ.get("SIMULWAIT_TEST_SEED", 0))  # to check that no test depends on a near tie
WORDS = {
    "en": ["red", "cats", "see", "old", "dogs", "today"],
    "de": ["rote", "Katzen", "sehen", "alte", "Hunde", "heute"],
    "ja": ["赤", "猫", "見る", "古", "犬", "今日"],
}
TAGS = {
    "m2m100": {"en": "en", "de": "de", "ja": "ja"},
    "nllb": {"en": "eng_Latn", "de": "deu_Latn", "ja": "jpn_Jpan"},
    "mbart50": {"en": "en_XX", "de": "de_DE", "ja": "ja_XX"},
    "mbart": {"en": "en_XX", "de": "de_DE"},
}
FAMILIES = ["t5", "marian", "marian-many", *TAGS, "llama", "granite"]  # CTranslate2 lacks the last
INSTRUCTION = "Translate this English text into German. Answer with the translation alone.\n\n"
TEMPLATE = "<s>{{ messages[0].content }}{% if add_generation_prompt %}<reply>{% endif %}"
SIZE = {
    "d_model": 32,
    "dropout": 0.0,
    "init_std": 0.15,
    "max_position_embeddings": 96,
    "scale_embedding": True,
    **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")},
    **{f"{side}_layerdrop": 0.0 for side in ("encoder", "decoder")},
}


def say(numbers, language):
    return ("" if language == "ja" else " ").join(WORDS[language][n] for n in numbers)


def _sentencepiece(folder):
    """Most words are one piece, and some are two."""
    model, words = io.BytesIO(), [word for words in WORDS.values() for word in words]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(words) + " ."] * 4),
        model_writer=model,
        model_type="bpe",
        vocab_size=75,
        character_coverage=1.0,
        minloglevel=2,
    )
    (folder / "pieces.spm").write_bytes(model.getvalue())
    loaded = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return str(folder / "pieces.spm"), [loaded.id_to_piece(n) for n in range(3, len(loaded))]


def _numbered(names):
    return {name: n for n, name in enumerate(names)}


def _json(folder, names, file="names.json"):
    (folder / file).write_text(json.dumps(_numbered(names)))
    return str(folder / file)


def _untrained(family, folder):
    spm, pieces = _sentencepiece(folder)
    fairseq = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    if family == "t5":
        names = ["<pad>", "</s>", "<unk>", *pieces, ":"]
        tokenizer = hf.T5Tokenizer([(name, -1.0) for name in names], extra_ids=0)
        config = hf.T5Config(
            vocab_size=len(tokenizer), d_model=32, d_kv=16, d_ff=32, num_layers=1, num_heads=2
        )
        config.task_specific_params = {"translation_en_to_de": {"prefix": "to de: "}}
        config.decoder_start_token_id, config.dropout_rate = 0, 0.0
        return tokenizer, hf.T5ForConditionalGeneration(config)
    if family.startswith("marian"):
        tags = [">>deu<<", ">>jpn<<"] * (family == "marian-many")
        names = _json(folder, ["</s>", "<unk>", *pieces, *tags, "<pad>"])
        pair = {"source_lang": "en", "target_lang": "mul" if tags else "de"}
        is_split = family == "marian-separate"
        own = _json(folder, ["</s>", "<unk>", *reversed(pieces), "<pad>"], "target.json")
        pair |= {"target_vocab_file": own, "separate_vocabs": True} if is_split else {}
        tokenizer = hf.MarianTokenizer(spm, spm, names, **pair)
        pad = tokenizer.pad_token_id
        special = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
        special |= {"share_encoder_decoder_embeddings": not is_split, "forced_eos_token_id": None}
        config = hf.MarianConfig(vocab_size=pad + 1, **special, **SIZE)
        network = hf.MarianMTModel(config)
        network.generation_config.update(bad_words_ids=[[pad]], renormalize_logits=True)
        return tokenizer, network
    if family in ("m2m100", "nllb"):
        if family == "m2m100":
            tokenizer = hf.M2M100Tokenizer(_json(folder, fairseq), spm)
            size = len(fairseq) + 100 + tokenizer.num_madeup_words
        else:
            cuts = ((piece[:n], piece[n:]) for piece in pieces for n in range(1, len(piece)))
            merges = [pair for pair in cuts if set(pair) <= set(pieces)]
            tokenizer = hf.NllbTokenizer(_numbered(fairseq), merges)
            size = len(tokenizer)
        config = hf.M2M100Config(vocab_size=size, attention_dropout=0.0, **SIZE)
        return tokenizer, hf.M2M100ForConditionalGeneration(config)
    if family in TAGS:
        kind = hf.MBart50Tokenizer if family == "mbart50" else hf.MBartTokenizer
        tokenizer = kind([(name, -1.0) for name in fairseq])
        first = 2 if family == "mbart50" else tokenizer.convert_tokens_to_ids("de_DE")
        special = {"decoder_start_token_id": first, "forced_eos_token_id": None}
        config = hf.MBartConfig(vocab_size=len(tokenizer), **special, **SIZE)
        return tokenizer, hf.MBartForConditionalGeneration(config)
    bpe, texts = ByteLevelBPETokenizer(), [INSTRUCTION, *(" ".join(w * 2) for w in WORDS.values())]
    special = ["<s>", "</s>", "<reply>"]
    bpe.train_from_iterator(texts * 2, 400, show_progress=False, special_tokens=special)
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    )
    config = hf.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), hidden_size=32, intermediate_size=32, bos_token_id=0
    )
    config.update({"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2})
    config.update({"head_dim": 16, "eos_token_id": 1})
    return tokenizer, hf.AutoModelForCausalLM.from_config(config)


def usual_inputs(family, tokenizer, text, target="de"):
    """As each family's documentation has it: the input, and the start of the output."""
    if family in TAGS:
        tokenizer.src_lang, tag = TAGS[family]["en"], TAGS[family][target]
        first = tokenizer.convert_tokens_to_ids(f"__{tag}__" if family == "m2m100" else tag)
        return tokenizer(text).input_ids, [first] * (family != "mbart")
    if family in ("llama", "granite"):
        chat = [{"role": "user", "content": INSTRUCTION + text}]
        return tokenizer.apply_chat_template(chat, add_generation_prompt=True).input_ids, []
    many = ">>deu<< " if target == "de" else ">>jpn<< "
    return tokenizer({"t5": "to de: ", "marian-many": many}.get(family, "") + text).input_ids, []


def generated(family, tokenizer, network, text, target="de"):
    ids, start = usual_inputs(family, tokenizer, text, target)
    forced = {"forced_bos_token_id": start[0]} if start else {}
    output = network.generate(torch.tensor([ids]), max_new_tokens=40, num_beams=1, **forced)[0]
    if output[-1] != tokenizer.eos_token_id:
        return None  # it runs on, and we stop that sooner
    output = output[len(start) + 1 :] if network.config.is_encoder_decoder else output[len(ids) :]
    return tokenizer.decode(output, skip_special_tokens=True).strip()


def _target_pieces(family, tokenizer, text):
    side = "text_target" if family == "marian-separate" else "text"
    return tokenizer(**{side: text}, add_special_tokens=False).input_ids


def _loss(family, tokenizer, network, rng):
    sources, targets = [], []
    for _ in range(16):
        many = family in ("marian-many", "m2m100", "nllb", "mbart50")
        numbers = rng.sample(range(6), rng.randint(1, 6))
        language = rng.choice(["de", "ja"][: 1 + many])
        ids, start = usual_inputs(family, tokenizer, say(numbers, "en"), language)
        target = _target_pieces(family, tokenizer, say(numbers, language))
        sources.append(torch.tensor(ids))
        targets.append(torch.tensor([*start, *target, tokenizer.eos_token_id]))

    def padded(rows, value):
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=value)

    if not network.config.is_encoder_decoder:
        pairs = list(zip(sources, targets, strict=True))
        labels = padded([torch.cat([torch.full_like(s, -100), t]) for s, t in pairs], -100)
        return network(padded([torch.cat(pair) for pair in pairs], 0), labels=labels).loss
    first, ids = torch.tensor([network.config.decoder_start_token_id]), padded(sources, -1)
    before = padded([torch.cat([first, target[:-1]]) for target in targets], 0)
    labels = padded(targets, -100)
    return network(ids.clamp(min=0), ids >= 0, decoder_input_ids=before, labels=labels).loss


def build(family, folder):
    torch.manual_seed(SEED)
    (tokenizer, network), rng = _untrained(family, folder), random.Random(SEED)
    optimizer = torch.optim.Adam(network.parameters(), lr=7e-3)
    for _ in range(150):
        optimizer.zero_grad()
        _loss(family, tokenizer, network, rng).backward()
        optimizer.step()
        if family.startswith("marian"):  # a converted Marian begins from a zero embedding
            network.get_decoder().embed_tokens.weight.data[tokenizer.pad_token_id] = 0
    network.eval().save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    return str(folder / "model"), tokenizer, network
