"""Reading and writing subtitles and timed transcripts."""
