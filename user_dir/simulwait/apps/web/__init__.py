"""``simulwait serve``: a WebSocket protocol, its server, and a page that speaks it."""
