"""A room: one talk that is journalled, and translated into each language by a thread of its own.

sound -> ``Recognition`` -> words -> a ``Language`` each -> its ``Transcript`` -> listeners
"""
