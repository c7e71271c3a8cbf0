"""From a name to a ``Translator``: it loads a model of any kind, and chooses its checks."""
