"""The ids of the control tokens, which are those of every fairseq dictionary.

``<wait>`` takes the place of fairseq's ``<s>``, which translation never uses. So any binarised
corpus can train CTC-wait, all architectures have the same shapes, and no text can spell it.
"""

WAIT = 0
PAD = 1
EOS = 2
UNK = 3
CONTROL_TOKENS = 4
