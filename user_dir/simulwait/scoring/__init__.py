"""Quality, latency and significance, all computed from traces."""
