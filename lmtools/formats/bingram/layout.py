"""What the reader and the writer of bingrams share.

A bingram is a trie like ours, first word first. A *context* has a back-off weight, and the start and number of its
rows in the next order. An order is *compact* if only its rows that have longer n-grams are contexts, in which case
it also stores each row's context number. A backward model keeps the markers' real meanings, so it runs from `</s>`
to `<s>`, and it may end with the values of a forward bigram.
"""

HEADER_BYTES = 512
SHORT_WORDS, LONG_WORDS = "word=2byte(unsigned short)", "word=4byte(int)"
MAX_SHORT_WORDS = 65_535
"""The most words that Julius takes, unless it was built with --enable-words-int."""

NONE_24 = 255 << 16
"""A 24-bit number from this up means "none". Such numbers are stored as all the high bytes, and then the rest."""

OPPOSITE_MARKERS = {b"<s>": b"</s>", b"</s>": b"<s>"}
