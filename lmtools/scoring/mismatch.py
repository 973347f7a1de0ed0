"""Says when a text has so many unknown words that its perplexity means little, and why that may be."""

from lmtools.model.language_model import LanguageModel

MAX_OOV_RATE = 0.5
MAX_SUBWORD_OOV_RATE = 0.1
"""Characters and sub-words can spell nearly anything, so far fewer unknown ones show a mismatch."""

_SAMPLED_WORDS = 2000


def mismatch(model: LanguageModel, oov_rate: float) -> str | None:
    """A sentence for the summary, if the text cannot have been prepared as the model's was."""
    if oov_rate <= MAX_SUBWORD_OOV_RATE:
        return None
    vocabulary = model.vocabulary
    ids = range(0, len(vocabulary), max(1, len(vocabulary) // _SAMPLED_WORDS))
    words = [vocabulary[word] for word in ids if word not in (vocabulary.bos, vocabulary.eos, vocabulary.unk)]
    text, is_recorded = " ".join(words), "segmenter" in model.record
    if not is_recorded and 5 * sum(word[0] in "▁Ġ" or word.startswith("##") for word in words) > len(words):
        hint = "its words are sub-words, so pass their --tokenizer"
    elif oov_rate <= MAX_OOV_RATE:
        return None
    elif is_recorded:
        hint = "it records how to prepare raw text, so give that, in its language, with no --lang"
    elif all(len(word) == 1 for word in words):
        hint = "its words are single characters, so pass --unit char, or the --tokenizer of a NeMo model"
    elif text.isupper() or text.islower():
        case = "upper" if text.isupper() else "lower"
        hint = (
            f"its words are in {case} case, so try --case {case}, and --spoken or --lang for the punctuation"
        )
    else:
        hint = "compare the two with lmtools info --vocab, and see --lang, --case, --spoken and --tokenizer"
    return (
        f"{oov_rate:.0%} of the words are unknown, and the perplexity leaves them out. "
        f"The text is probably not prepared as the model's was: {hint}"
    )
