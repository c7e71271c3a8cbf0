"""Small changes of a real model's input, which no test's result may depend on.

Another CPU rounds differently, and then a real model may choose another word. These changes have
the same effect on any machine. SIMULWAIT_TEST_CHANGE names one, or several with commas:

    later       recorded speech begins 7 ms later
    louder      it is 1 dB louder
    precision   fp32 weights take the place of int8, and the other way round

    SIMULWAIT_TEST_CHANGE=later pytest -m real_model
"""

import os
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy

ASR, T5, CHAT = "openai/whisper-tiny", "google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
CHANGES = set(filter(None, os.environ.get("SIMULWAIT_TEST_CHANGE", "").split(",")))
if unknown := CHANGES - {"later", "louder", "precision"}:
    raise ValueError(f"SIMULWAIT_TEST_CHANGE: {unknown.pop()} is not later, louder or precision")


def changed(sound):
    """Sound at 16 kHz, as a real model is to hear it."""
    delay = numpy.zeros(112 * ("later" in CHANGES), numpy.float32)
    gain = 10 ** (1 / 20) if "louder" in CHANGES else 1
    return numpy.concatenate([delay, gain * sound], dtype=numpy.float32)


def weights(usual="int8"):
    """The ``weights`` with which to load a real translator."""
    return {"int8": "fp32", "fp32": "int8"}[usual] if "precision" in CHANGES else usual


@contextmanager
def whisper_precision():
    """Whisper has no option for its weights, so under ``precision`` its loader is patched."""
    with ExitStack() as patches:
        if "precision" in CHANGES:
            from simulwait.live.speech.whisper import loading
            from simulwait.live.speech.whisper.engines import graphs

            files, graph = loading.whisper_files, graphs.Graph
            in_fp32 = patch.object(loading, "whisper_files", lambda name, _: files(name, "float32"))
            patches.enter_context(in_fp32)
            patches.enter_context(patch.object(graphs, "Graph", lambda int8: graph()))
        yield
