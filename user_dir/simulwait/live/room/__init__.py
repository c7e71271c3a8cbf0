"""A room: talks that are journalled, and translated into each language by a thread of its own.

A ``Day`` has the talks. The current one is a ``Room``, in which the data flows like this:

sound -> ``Recognition`` -> words -> a ``LanguageWorker`` each -> its ``Transcript`` -> listeners
"""
