"""A model unlike ours: its encoder looks both ways, it keeps no cache, and it has other special
ids. It is all that ``core.model.Model`` asks for."""

import torch

from simulwait.core.model import Codec, Model, ModelInfo, Prediction
from simulwait.text.sentences import SentenceFinder

TARGET_END, SOURCE_END, TYPES = 0, 7, 9
NAMES = "$abcdef$_"


class Letters(Codec):
    def can_read(self, word):
        return word[0].isalpha()

    def encode(self, word):
        return [(word, max(1, NAMES.find(word[0], 1, 7)))]

    def decode(self, token, read):
        return f"{NAMES[token]} "


class Bidirectional(Model):
    info = ModelInfo(SOURCE_END, TARGET_END, banned=(7, 8), length_ratio=1.5)

    def __init__(self, seed):
        torch.manual_seed(seed)
        self.embeddings, self.output = 2 * torch.randn(TYPES, 8), 2 * torch.randn(16, TYPES)
        self.encoder, self.decoder = torch.nn.GRU(8, 4, bidirectional=True), torch.nn.GRU(8, 8)

    def codec(self, earlier):
        return Letters()

    def segmenter(self):
        return SentenceFinder("en", None, characters=True)

    def piece(self, token):
        return NAMES[token]

    def spell(self, token):
        return f"{NAMES[token]} "

    def predict(self, prefixes):
        rows = []
        for source, target, _ in prefixes:
            memory = self.encoder(self.embeddings[list(source)])[0]
            query = self.decoder(self.embeddings[[TARGET_END, *target]])[0][-1]
            logits = torch.cat([(memory @ query).softmax(dim=0) @ memory, query]) @ self.output
            logits[TARGET_END] += 2 * (len(target) - len(source))
            rows.append(logits)
        return Prediction(torch.stack(rows), [None] * len(rows))
