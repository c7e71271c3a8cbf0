"""A recogniser that goes on from an earlier one loses no word, and doubles none."""

import asyncio
import json

import pytest

from changes import ASR, whisper_precision
from scripted_models import Prefixing
from scripted_room import open_room
from scripted_whisper import Scripted, blocks
from simulwait.core.events import Words
from simulwait.live.speech.streaming import StreamingRecogniser
from simulwait.live.speech.whisper.loading import load_whisper
from simulwait.live.speech.whisper.model import Whisper
from simulwait.live.speech.whisper.transcriber import WhisperTranscriber
from simulwait.live.talk.assembly import Output, SoundOptions, StreamOptions, TalkOptions
from simulwait.live.talk.resuming import EARLIER_SECONDS
from simulwait.live.talk.talk import Talk
from simulwait.live.web.protocol import Conversation, Service
from simulwait.pretrained.hub import open_files
from simulwait.translation.translator import Translator
from sounds import RATE, pcm, speech


def words_of(talk, sound):
    inputs = [*talk.inputs_from(blocks(sound)), *talk.flush()]
    return [word for item in inputs if isinstance(item, Words) for word in item.words]


@pytest.mark.usefixtures("any_level_is_speech")
@pytest.mark.parametrize("error", [-0.4, 0, 0.4])
def test_the_words_tell_where_to_go_on_though_their_times_are_wrong(error):
    class ByText(Scripted):
        def transcribe(self, sound, prompt, known, *rest):
            """Like Whisper, it writes what follows the forced words."""
            heard = super().transcribe(sound, prompt, [], *rest)
            texts = [word.text.rstrip(".") for word in heard]
            return heard[texts.index(known[-1].text.rstrip(".")) + 1 :] if known else heard

    names = [f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(36)]
    whisper = ByText(1, " ".join(names[:12]) + ".", 0.9, " ".join(names[12:]).capitalize(), 2)
    whole = words_of(Talk([], StreamingRecogniser(WhisperTranscriber(whisper))), whisper.sound)
    assert len(whole) == len(names)
    for count in range(1, len(whole)):
        last = whole[count - 1]._replace(end=whole[count - 1].end + error)
        talk = Talk([], StreamingRecogniser(WhisperTranscriber(whisper)), start=last.end)
        talk.resume([*whole[: count - 1], last], start := max(0, last.end - EARLIER_SECONDS))
        rest = words_of(talk, whisper.sound[round(start * RATE) :])
        assert [word.text for word in rest] == [word.text for word in whole[count:]], count
        ends = [word.end for word in whole[count:]]
        assert [word.end for word in rest] == pytest.approx(ends, abs=0.05)


@pytest.fixture(scope="module")
def real_whisper():
    """Makes recognisers. A word's spelling may depend on the CPU, so tests count the words."""
    with whisper_precision():
        model = load_whisper(open_files(ASR))
    return lambda *_, **__: StreamingRecogniser(WhisperTranscriber(Whisper(model, "en")))


@pytest.mark.real_model
def test_a_room_with_a_real_whisper_goes_on_after_a_kill_in_mid_sentence(tmp_path, real_whisper):
    sound = speech("0930")

    def run(folder):
        with open_room(folder, recogniser=real_whisper) as room:
            room.rewind("file")
            room.connect("file")
            for block in blocks(sound[round(room.position("file") * RATE) :]):
                room.hear(block)
                assert room.wait(600)
            room.end_source()
            assert room.wait(600)
            return room.transcripts["en"].as_text().split()

    whole = run(tmp_path)
    lines = (tmp_path / "journal.jsonl").read_bytes().splitlines(keepends=True)
    kills = [count for count, line in enumerate(lines, 1) if b'"heard"' in line]
    assert len(whole) >= 7 and len(kills) > 1
    for count in kills[:3]:
        (folder := tmp_path / str(count)).mkdir()
        (folder / "journal.jsonl").write_bytes(b"".join(lines[:count]))
        assert len(run(folder)) == len(whole)


@pytest.mark.real_model
def test_a_client_of_a_real_whisper_goes_on_after_a_reconnection_between_sentences(real_whisper):
    outputs, hearing = (
        [Output("de", Translator(Prefixing()))],
        SoundOptions(real_whisper, "stepped"),
    )
    service = Service(TalkOptions(outputs, StreamOptions({}), hearing, "en"))
    sound, first_end = speech("0880", "0930", pause=0.3), len(speech("0880", pause=0)) / RATE

    async def heard(**options):
        start = json.dumps({"type": "start", "details": True, "sample_rate": RATE, **options})
        conversation = Conversation(service)
        messages = [start, *map(pcm, blocks(sound)), '{"type": "end"}']
        replies = [await conversation.answer(message) for message in messages]
        return [word for reply in replies for word in reply["heard"]]

    whole = asyncio.run(heard())
    first = [word for word in whole if word[1] < first_end - 0.2]
    rest = asyncio.run(heard(earlier={"seconds": first[-1][2], "words": first}))
    counts = [sum(not joins for *_, joins in own) for own in (first, rest, whole)]
    assert min(counts) >= 5 and counts[0] + counts[1] == counts[2], (rest, whole)
