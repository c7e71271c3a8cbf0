"""Tells the user when a machine is too slow for its recogniser."""

import logging

_STRETCH = 20.0  # seconds of sound that are judged together
_FULL = 0.85  # If recognition takes this share of the time, the sound is piling up.
_ADVICE = (
    "recognition cannot keep up with the sound on this machine, so the captions come late; "
    "try --chunk 1.28, or a lighter model with --asr openai/whisper-tiny"
)


class Pace:
    """Compares a recogniser's work with the length of live sound, and warns once."""

    def __init__(self) -> None:
        self._sound = self._work = 0.0
        self._has_warned = False

    def note(self, sound: float, work: float) -> None:
        """So many seconds of sound took so many seconds of work."""
        self._sound, self._work = self._sound + sound, self._work + work
        if self._sound >= _STRETCH:
            if self._work > _FULL * self._sound and not self._has_warned:
                self._has_warned = True
                logging.getLogger(__name__).warning(_ADVICE)
            self._sound = self._work = 0.0
