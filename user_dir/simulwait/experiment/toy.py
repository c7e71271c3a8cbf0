"""A small English-Japanese corpus from a grammar, for trying things out without a download.

Japanese puts the verb last. So an intransitive clause needs no wait, an
object needs a short one, and "I think that …" needs a long one before "think" can be written.
A relative clause needs the longest: its noun comes first in English and last in Japanese.
"""

import random

Phrase = tuple[str, str]


def _lexicon(entries: str) -> list[Phrase]:
    return [(en.strip(), ja) for en, ja in (entry.split("=") for entry in entries.split(","))]


_PEOPLE = _lexicon(
    "he=彼, she=彼女, ken=健, mary=メアリー, tom=トム, yuki=雪, mother=母, father=父"
)
_TIMES = _lexicon("today=今日, tonight=今夜, sometimes=時々, now=今")
_ACTS = _lexicon("runs=走る, swims=泳ぐ, sleeps=寝る, sings=歌う, walks=歩く, laughs=笑う")
_DEEDS = _lexicon("buys=買う, sells=売る, sees=見る, makes=作る, washes=洗う, wants=欲しがる")
_THINGS = _lexicon("books=本, cars=車, shoes=靴, apples=りんご, hats=帽子, boxes=箱, desks=机")
_TRAITS = _lexicon("red=赤い, blue=青い, big=大きい, small=小さい, old=古い, new=新しい")
_BELIEFS = _lexicon("thinks=思う, says=言う, writes=書く")


def _clause(rng: random.Random, particle: str) -> Phrase:
    who = rng.choice(_PEOPLE)
    kind = rng.choice(("intransitive", "object", "object", "relative"))
    if kind == "intransitive":
        act = rng.choice(_ACTS)
        return f"{who[0]} {act[0]}", f"{who[1]} {particle} {act[1]}"
    deed, thing = rng.choice(_DEEDS), rng.choice(_THINGS)
    if rng.random() < 0.5:
        trait = rng.choice(_TRAITS)
        thing = f"{trait[0]} {thing[0]}", f"{trait[1]} {thing[1]}"
    if kind == "relative":
        other, verb = rng.choice(_PEOPLE), rng.choice(_DEEDS)
        thing = f"the {thing[0]} that {other[0]} {verb[0]}", f"{other[1]} が {verb[1]} {thing[1]}"
    return f"{who[0]} {deed[0]} {thing[0]}", f"{who[1]} {particle} {thing[1]} を {deed[1]}"


def _sentence(rng: random.Random) -> Phrase:
    if rng.random() < 0.25:
        who, belief, said = rng.choice(_PEOPLE), rng.choice(_BELIEFS), _clause(rng, "が")
        en, ja = f"{who[0]} {belief[0]} that {said[0]}", f"{who[1]} は {said[1]} と {belief[1]}"
    else:
        en, ja = _clause(rng, "は")
    if rng.random() < 0.3:
        time = rng.choice(_TIMES)
        en, ja = f"{time[0]} {en}", f"{time[1]} {ja}"
    return f"{en} .", f"{ja} 。"


def toy_corpus(train: int = 4000, held_out: int = 100, seed: int = 1) -> dict[str, list[Phrase]]:
    """The splits ``train``, ``valid`` and ``test``. No sentence is in two of them."""
    rng = random.Random(seed)
    unseen: dict[Phrase, None] = {}
    while len(unseen) < 2 * held_out:
        unseen[_sentence(rng)] = None
    seen: list[Phrase] = []
    while len(seen) < train:
        if (pair := _sentence(rng)) not in unseen:
            seen.append(pair)
    return {"train": seen, "valid": list(unseen)[0::2], "test": list(unseen)[1::2]}
