"""All that is live: speech, captions, the talk that joins them, the room and the web pages."""
