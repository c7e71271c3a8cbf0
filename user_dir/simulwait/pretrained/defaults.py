"""The models that are tried when the user names only the two languages.

They are free for any use, and fast enough to follow a speaker on a CPU.
"""

from simulwait.text.languages import Language

_M2M100, _T5 = "facebook/m2m100_418M", "google-t5/t5-base"
_OPUS_CODES = {"fil": "tl"}  # where OPUS-MT's names differ from CLDR's codes

# BLEU on FLORES-200's devtest, of the pair's base OPUS-MT model and of M2M-100. The figures are
# in scores/PAIR/flores200-devtest/bleu-scores.txt of the repositories OPUS-MT-leaderboard and
# External-MT-leaderboard of Helsinki-NLP. A pair without a row takes OPUS-MT, which is far smaller.
# Its tc-big models score higher, but some of their conversions on the hub are reported as broken.
_BLEU = {
    ("bn", "en"): (18.0, 23.9),
    ("en", "hi"): (13.3, 26.2),
    ("en", "uk"): (20.1, 21.9),
    ("hi", "en"): (19.0, 29.6),
    ("ja", "en"): (15.3, 18.7),
    ("vi", "en"): (25.3, 27.6),
}


def candidates(source: Language, target: Language) -> list[str]:
    """The names of the models for a pair, with the best first. Not each of them has the pair."""
    codes = (_OPUS_CODES.get(language.code, language.code) for language in (source, target))
    opus = "Helsinki-NLP/opus-mt-{}-{}".format(*codes)
    opus_bleu, m2m100_bleu = _BLEU.get((source.code, target.code), (0, 0))
    return [_M2M100, opus, _T5] if m2m100_bleu > opus_bleu else [opus, _M2M100, _T5]
