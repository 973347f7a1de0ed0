"""The members of a class model, which follow `\\end\\` in palmkit's layout."""

from collections.abc import Iterable

import numpy as np

from lmtools.errors import FormatError
from lmtools.formats.arpa.rows import ROUNDING_SLACK
from lmtools.table.backoff_table import LOG10_ZERO
from lmtools.table.members import ANY_BYTES, MAX_MEMBER_WORDS, Members, exact_spellings
from lmtools.text.sources import split_tokens
from lmtools.text.tags import TAG_SEPARATOR
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary
from lmtools.text.word_table import ABSENT


def class_section(members: Members, classes: Vocabulary) -> bytes:
    """What follows `\\end\\`. As in palmkit, the unknown word in another class is spelt `<unk>+CLASS`."""
    names, unk = exact_spellings(classes), members.vocabulary.unk_word
    lines = ["\\class\\", str(len(members))]
    for class_id, text, log10_prob in zip(
        members.class_id.tolist(), members.texts, members.log10_prob.tolist(), strict=True
    ):
        tag = TAG_SEPARATOR + names[class_id] if text == unk != names[class_id] else ""
        lines.append(f"{names[class_id]} {text}{tag} {log10_prob:.7g}")
    return "\n".join([*lines, ""]).encode(errors=ANY_BYTES)


def read_class_section(
    blocks: Iterable[bytes], classes: Vocabulary, unk: str | None, name: str, line: int
) -> Members:
    """The members in what follows `\\class\\`, which starts at line `line`."""
    lines = [
        (number, fields)
        for number, text in enumerate(b"".join(blocks).decode(errors=ANY_BYTES).split("\n"), line)
        if (fields := split_tokens(text))
    ]
    if len(lines) < 2 or lines[0][1] != [str(len(lines) - 1)]:
        raise FormatError(
            f"{name}:{line}: \\class\\ must be followed by the number of members, and then that many lines, "
            f"of which there are {max(len(lines) - 1, 0)}; was the download cut short?"
        )
    class_ids = {word: index for index, word in enumerate(exact_spellings(classes))}
    log10_probs: dict[tuple[int, str], float] = {}
    for number, fields in lines[1:]:
        class_id, log10_prob = class_ids.get(fields[0], ABSENT), _log10_prob(fields[-1])
        if class_id == ABSENT or log10_prob is None or not 2 < len(fields) <= MAX_MEMBER_WORDS + 2:
            raise FormatError(
                f"{name}:{number}: expected a class of the 1-grams, a member, and its log probability"
            )
        text = " ".join(fields[1:-1])
        if (word := text.removesuffix(TAG_SEPARATOR + fields[0])) in (unk, *UNKNOWN_WORDS):
            text = word
        if (known := log10_probs.get((class_id, text))) is not None:
            log10_prob = min(float(np.log10(10**known + 10**log10_prob)), 0)
        log10_probs[class_id, text] = log10_prob
    return Members.of(
        [text for _, text in log10_probs],
        np.array([class_id for class_id, _ in log10_probs], np.int32),
        np.array(list(log10_probs.values()), np.float32),
        unk,
    )


def _log10_prob(field: str) -> float | None:
    try:
        value = float(field)
    except ValueError:
        return None
    return min(max(value, LOG10_ZERO), 0) if value < ROUNDING_SLACK else None
