#!/usr/bin/env python
"""Makes a synthetic talk: Piper speaks the first lines of an English-German test set.

It needs `pip install piper-tts`, and writes talk.wav, talk.en, talk.de and talk.yaml.
"""

import argparse
import json
import wave
from pathlib import Path

from huggingface_hub import hf_hub_download
from piper import PiperVoice

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PAUSE = 0.4  # seconds after each sentence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the files CORPUS.en and CORPUS.de")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")
    args = parser.parse_args()
    voice = PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json"))
    )
    sides = {
        side: Path(f"{args.corpus}.{side}").read_text("utf-8-sig").splitlines()
        for side in ("en", "de")
    }
    args.out.mkdir(parents=True, exist_ok=True)
    rate, segments = voice.config.sample_rate, []
    with wave.open(str(args.out / "talk.wav"), "wb") as talk:
        talk.setparams((1, 2, rate, 0, "NONE", ""))
        for line in sides["en"]:
            if (offset := talk.tell() / rate) >= 60 * args.minutes:
                break
            talk.writeframes(b"".join(part.audio_int16_bytes for part in voice.synthesize(line)))
            duration = talk.tell() / rate - offset
            segments.append({"wav": "talk.wav", "offset": offset, "duration": duration})
            talk.writeframes(bytes(2 * round(PAUSE * rate)))
    for side, lines in sides.items():
        (args.out / f"talk.{side}").write_text("\n".join(lines[: len(segments)]) + "\n", "utf-8")
    (args.out / "talk.yaml").write_text("".join(f"- {json.dumps(s)}\n" for s in segments))


if __name__ == "__main__":
    main()
