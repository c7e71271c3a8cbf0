"""A room: one talk that is journalled, and translated into each language by a thread of its own.

sound -> ``Recognition`` -> words -> a ``LanguageWorker`` each -> its ``Transcript`` -> listeners
"""
