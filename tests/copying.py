"""A scripted model that drafts, for tests of policies."""

import math

import numpy

from simulwait.core.model import Codec, Draft, Drafter, ModelInfo
from simulwait.policies.steered import steered_table
from simulwait.text.sentences import SentenceFinder


class WholeWords(Codec):
    def can_read(self, word):
        return bool(word)

    def encode(self, word):
        return [(word, word)]

    def decode(self, token, read):
        return f"{token} "


class Copying(Drafter):
    """It drafts a word for each source word, and attends ``early`` words before that one."""

    def __init__(self, early=0, lags=(), probability=0.5):
        self.early, self.log_prob = early, math.log(probability)
        table = steered_table(attends=True, measured=lags or [(1.0, 1.0)])
        self.info = ModelInfo("", "", attends=True, segmented_source=True, lag_table=table)

    def codec(self, earlier):
        return WholeWords()

    def segmenter(self):
        return SentenceFinder("en", None, False)

    piece = spell = staticmethod(str)

    def draft(self, prefixes, beam, whole):
        drafts = []
        for source, target, _ in prefixes:
            words = list(filter(None, source))
            places = range(len(target), len(words) + 1)
            eye = numpy.eye(len(words), dtype=numpy.float32)
            attention = [eye[min(max(0, n - self.early), len(words) - 1)] for n in places]
            scores = (self.log_prob,) * len(places)
            drafts.append(Draft((*words[len(target) :], ""), scores, tuple(attention), closing=1))
        return drafts
