"""Reading sound, and recognising the speech in it."""

RATE = 16_000  # samples a second
DEFAULT_CHUNK = 0.64  # seconds of sound from one recognition to the next
