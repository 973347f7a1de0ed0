"""Whether an acoustic model's alphabet can spell a language model's words."""

import numpy as np

from lmtools.model.language_model import LanguageModel
from lmtools.segmenting.characters import SPACE_TOKEN
from lmtools.table.scoring import BREAK
from lmtools.text.alphabet import Alphabet
from lmtools.text.listing import first_few

MAX_UNSPELT_SHARE = 0.01
"""How much of the words' probability may be on words that the recogniser can never write."""
MIN_CLITIC_PROB = 1e-4
"""Any large text has a stray n't, but it is this likely only if all such words were split."""

_REMEDY = "train it with --alphabet"


def alphabet_verdict(model: LanguageModel, alphabet: Alphabet) -> tuple[list[str], str]:
    """What makes the model unfit for the alphabet, and what to say if nothing does."""
    vocabulary = model.vocabulary
    if model.record.get("segmenter", "").endswith(" nemo"):
        pieces = int(model.record["tokenizer"].split()[1])
        fault = f"its tokenizer has {pieces:,} pieces, but the alphabet has {len(alphabet.tokens):,}"
        return [] if len(alphabet.tokens) - pieces in (0, 1) else [fault], "ok"
    prob = model.distribution(np.array([BREAK], np.int32))
    prob[[marker for marker in (vocabulary.bos, vocabulary.eos, vocabulary.unk) if marker >= 0]] = 0
    letters, tokens, words = alphabet.letters | {SPACE_TOKEN}, set(alphabet.tokens), vocabulary.words

    def can_spell(word: str) -> bool:
        return letters.issuperset(word) or word in tokens

    unspelt = [word for word in np.argsort(-prob).tolist() if prob[word] and not can_spell(words[word])]
    share = prob[unspelt].sum() / (prob.sum() or 1)
    summary = (
        f"{len(unspelt):,} words, with {share:.1%} of the probability, cannot be spelt: "
        f"{first_few([words[word] for word in unspelt])}"
    )
    faults = []
    if share > MAX_UNSPELT_SHARE:
        recase = str.upper if alphabet.case == "upper" else str.lower
        recased = [word for word in unspelt if can_spell(recase(words[word]))]
        if alphabet.case and share - prob[recased].sum() / prob.sum() <= MAX_UNSPELT_SHARE:
            faults.append(
                f"the alphabet is in {alphabet.case} case, so {summary}; use convert --case {alphabet.case}"
            )
        else:
            faults.append(f"{summary}; {_REMEDY}")
    if any(word in vocabulary and prob[vocabulary.id(word)] > MIN_CLITIC_PROB for word in ("n't", "N'T")):
        faults.append(f"words such as didn't are split in two, which no speaker does; {_REMEDY}")
    return faults, f"ok, though {summary}" if unspelt else "ok"
