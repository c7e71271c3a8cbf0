"""Speech as it flows: cut into sentences, timed in seconds, and written as subtitles."""
