"""Learn subword models, filter a parallel corpus and write it as a fairseq data folder."""

import argparse
from dataclasses import replace
from pathlib import Path

from simulwait.core.errors import InputError, require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags of `simulwait prepare`."""
    add = parser.add_argument
    add("-s", "--source-lang", required=True, metavar="LANG", help="suffix of the source files")
    add("-t", "--target-lang", required=True, metavar="LANG", help="suffix of the target files")
    add("--train", required=True, metavar="PREFIX", help="training text: PREFIX.LANG, in UTF-8")
    add("--valid", required=True, metavar="PREFIX", help="validation text")
    add("--test", metavar="PREFIX", help="test text, for fairseq-generate")
    add(
        "--distilled",
        type=Path,
        metavar="FILE",
        help="a teacher's translations of the training sources, to train on beside the references",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="the data folder to write")
    add("--vocab-size", type=int, default=4000, help="most types a language (default: 4000)")
    add(
        "--vocabulary",
        type=Path,
        metavar="MODEL",
        help="reuse the subwords of this checkpoint or bundle, to go on training it",
    )
    add(
        "--subwords",
        choices=("unigram", "bpe"),
        default="unigram",
        help="SentencePiece's algorithm (default: unigram, as in the paper)",
    )
    add(
        "--joined-dictionary",
        action="store_true",
        help="one vocabulary of --vocab-size for both languages, as --share-all-embeddings needs",
    )
    add("--max-length", type=int, default=60, help="drop longer training pairs (60 pieces)")
    add("--max-ratio", type=float, default=9.0, help="drop more lopsided training pairs (9)")
    add(
        "--mark-word-ends",
        action="store_true",
        help="let a target word's last piece show that it is complete, which saves a read",
    )
    add(
        "--target-unit",
        choices=("word", "char"),
        help="what is written at a time (default: char if the target has no spaces, else word)",
    )


def main(args: argparse.Namespace) -> None:
    """Runs `simulwait prepare`."""
    from simulwait.text.corpus import PairFilter, build_corpus
    from simulwait.text.subwords import SubwordSpec

    require_extra("train", "`simulwait prepare`", "fairseq")
    languages = args.source_lang, args.target_lang
    if args.source_lang == args.target_lang:
        raise InputError("--source-lang and --target-lang must differ")
    if args.joined_dictionary and args.vocabulary:
        raise InputError("--joined-dictionary learns new subwords; leave out --vocabulary")
    files = {
        split: (Path(f"{prefix}.{languages[0]}"), Path(f"{prefix}.{languages[1]}"))
        for split in ("train", "valid", "test")
        if (prefix := getattr(args, split))
    }
    pair_filter = PairFilter(args.max_length, args.max_ratio)
    if args.vocabulary:
        from simulwait.networks.loading import read_card

        card = read_card(args.vocabulary)
        corpus = build_corpus(files, (card.source, card.target), pair_filter, args.distilled)
    else:
        subwords = SubwordSpec(
            args.vocab_size, args.subwords, args.mark_word_ends, args.joined_dictionary
        )
        corpus = build_corpus(files, subwords, pair_filter, args.distilled)
    corpus = replace(corpus, target_unit=args.target_unit or corpus.target_unit)

    from simulwait.fairseq_plugin.binarize import write_data_folder

    write_data_folder(corpus, languages, args.out)
    for language, vocabulary in zip(languages, corpus.vocabularies, strict=True):
        print(f"{language}: {len(vocabulary)} types")
    for split, pairs in corpus.splits.items():
        print(f"{split}: {len(pairs)} pairs")
    dropped = corpus.dropped
    print(
        f"dropped {sum(dropped.values())} training pairs: {dropped['empty']} with an empty side, "
        f"{dropped['too_long']} over {args.max_length} pieces, "
        f"{dropped['ratio']} over a length ratio of {args.max_ratio:g}"
    )
    print(f"target unit: {corpus.target_unit}")
