"""The protocols, the trace, and the one stream that runs any model under any policy."""
