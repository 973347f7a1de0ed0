import random

import pytest

from lmtools.segmenting import word_cache, word_rewriter


@pytest.mark.parametrize("compiled_from", [0, 1 << 30], ids=["compiled", "python"])
def test_each_word_is_replaced_although_the_cache_overflows(monkeypatch, compiled_from):
    monkeypatch.setattr(word_cache, "_MIN_COMPILED_CHARS", compiled_from)
    monkeypatch.setattr(word_cache, "MAX_WORDS", 20)
    monkeypatch.setattr(word_rewriter, "MAX_BYTES", 300)

    def convert(word):
        return " ".join(word.replace("x", ""))

    cache, draw = (
        word_cache.WordCache(convert, lambda word: convert(word.upper().replace("X", ""))),
        random.Random(0),
    )
    for _ in range(50):
        sentences = ["".join(draw.choices("aé猫xx  ", k=draw.randrange(30))).lstrip() for _ in range(5)]
        capitals = [
            first.upper().replace("X", "") + rest for first, _, rest in (s.partition(" ") for s in sentences)
        ]
        assert cache.rewrite(sentences) == [convert(sentence.replace(" ", "")) for sentence in capitals]
