"""OpenAI's Whisper, with the repairs that it needs to hear live speech."""
