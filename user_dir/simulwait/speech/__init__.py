"""Sound or timed words in, captions out."""

DEFAULT_CHUNK = 0.64  # seconds of sound from one recognition to the next
