"""A room on the network: a read-only feed for each language, and the speaker's controls."""
