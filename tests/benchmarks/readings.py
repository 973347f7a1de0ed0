"""How much of held-out Japanese a dictionary of our readings can say as a judge says it.

    python tests/benchmarks/readings.py --knp WikipediaAnnotatedCorpus/knp --chat CHAT.txt

Wikipedia is judged by the readings in Kyoto University's annotated corpus. Chat has no such annotation, and is judged
by pyopenjtalk-plus, which must be installed. That shares its dictionary with the library that we ask.
"""

import argparse
import random
import re
from collections import Counter
from itertools import accumulate
from pathlib import Path

from lmtools import Segmenter
from lmtools.segmenting.japanese.open_jtalk import sound
from lmtools.segmenting.japanese.pronouncing import KATAKANA, to_katakana
from lmtools.segmenting.japanese.readings import readings_of

NUMERAL = re.compile("[0-9〇一二三四五六七八九十百千万億兆,.]+")
PARTICLES = str.maketrans("ハヘ", "ワエ")


def annotated_sentences(folder, names):
    """Each sentence as (text, readings, is a number, is a counter) for each word."""
    for path in sorted(Path(folder).glob("*/*.knp")):
        for sentence in path.read_text("utf-8").split("EOS\n") if names(path.stem) else ():
            rows = [line.split(" ") for line in sentence.splitlines() if not re.match(r"# S|[*+] -?\d", line)]
            words = []
            for text, kana, _, pos, _, kind, *_ in (row for row in rows if len(row) > 10):
                kana = to_katakana(kana).replace("・", "")
                if pos in ("助詞", "接続詞") or kana.endswith(("デハ", "テハ")):
                    kana = kana[:-1] + kana[-1:].translate(PARTICLES)
                words.append((text, kana.split("/"), kind == "数詞", "助数辞" in kind))
            if words:
                yield words


def judged_sentences(lines):
    import pyopenjtalk

    for line in lines:
        words, done = [], 0
        for word in pyopenjtalk.g2p_mapping(line):
            stop = max(done, word["char_span"][1])
            kana = word["pron"].replace("’", "")
            is_number = word["pos_group1"] == "数"
            is_both = not is_number and re.match("[0-9一二三四五六七八九十]+[人つ日月]", line[done:stop])
            words.append(
                (line[done:stop], [kana], is_number or is_both, word["pos_group2"] == "助数詞" or is_both)
            )
            done = stop
        yield words


def sounds(kana):
    """Spelling does not show every long vowel, and いう is said as ユー, so those differences do not count."""
    kana = kana.replace("イウ", "ユウ").replace("ユー", "ユウ")
    for _ in range(2):
        kana = sound(kana)
    return re.sub("(?<=ー)[ーウイ]", "", kana)


def can_say(ours, theirs):
    """Whether some choice of our readings for a run of words sounds as some choice of theirs."""
    goals = {""}
    for readings in theirs:
        goals = {goal + kana for goal in goals for kana in readings}
    goals, said = {sounds(goal) for goal in goals}, {""}
    for readings in ours:
        said = {start + kana for start in said for kana in readings or [""]}
        said = {start for start in said if any(goal.startswith(sounds(start)[:-1]) for goal in goals)}
    return any(sounds(start) in goals for start in said)


def stretches(words, tokens):
    """The shortest runs of the judge's words and of our tokens that span the same text."""
    ends = {end: count for count, end in enumerate(accumulate(len(token[0]) for token in tokens), 1)}
    first = done = end = 0
    for index, word in enumerate(words, 1):
        end += len(word[0])
        following = words[index] if index < len(words) else ("-", [], False, False)
        goes_on = not following[0] or (word[2] and (following[2] or following[3]))
        if end in ends and not goes_on:
            yield words[first:index], tokens[done : ends[end]]
            first, done = index, ends[end]


def measure(sentences, segmenter, alternatives, errors):
    tally, pairs = Counter(), []
    for words in sentences:
        words = [(segmenter.normalise(text).replace(" ", ""), *rest) for text, *rest in words]
        tokens = segmenter.tokenize("".join(word[0] for word in words))
        pairs.append(
            (
                words,
                [
                    (*token.rsplit("+", 2), "", "")[:3] if segmenter.format == "julius" else (token, "", "")
                    for token in tokens
                ],
            )
        )
    types = list({token for _, tokens in pairs for token in tokens})
    found = readings_of([(word, pos, kana) for word, kana, pos in types]) if alternatives else None
    kana = {token: found[i].kana if found else token[1:2] for i, token in enumerate(types)}
    for words, tokens in pairs:
        for theirs, ours in stretches(words, tokens):
            spoken = [word[1] for word in theirs if all(map(KATAKANA.fullmatch, word[1]))]
            if not spoken or any(re.search(r"\w", word[0]) and word[1] not in spoken for word in theirs):
                continue  # Punctuation, or a word that the judge does not read.
            # A comma is a pause as well as whatever else it may be.
            choices = [[*kana[token], ""] if token[0] in ",." else kana[token] for token in ours]
            is_right = can_say(choices, spoken)
            size = sum(1 for word in theirs if word[0] and word[1] in spoken)
            tally.update(words=size, right=size * is_right, tokens=len(ours))
            tally["readings"] += sum(len(kana[token]) for token in ours)
            if any(word[2] for word in theirs) and theirs[-1][3]:
                tally.update(numbers=1, right_numbers=is_right)
            if not is_right:
                errors[f"{[word[:2] for word in theirs]} {choices}"] += 1
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--knp", required=True, help="the corpus's knp folder")
    parser.add_argument("--chat", required=True, help="raw text")
    parser.add_argument("--sentences", type=int, default=1000, help="of each text")
    parser.add_argument(
        "--tuning", action="store_true", help="use the other half of the articles, and list errors"
    )
    arguments = parser.parse_args()
    articles = list(
        annotated_sentences(arguments.knp, lambda name: (int(name[4:]) % 2 == 0) == arguments.tuning)
    )
    lines = Segmenter().sentences(Path(arguments.chat).read_text("utf-8"))
    draw = random.Random(0).sample
    texts = {
        "Wikipedia": draw(articles, arguments.sentences),
        "chat": list(judged_sentences(line.replace(" ", "") for line in draw(lines, arguments.sentences))),
    }
    systems = {
        "MeCab's reading alone": (Segmenter(format="julius", readings="dictionary"), False),
        "the token's reading": (Segmenter(format="julius"), False),
        "dictionary of tokens with readings": (Segmenter(format="julius"), True),
        "dictionary of plain words": (Segmenter(), True),
    }
    print("| Text | Readings | Words | Right | Numbers with counters | Right | Readings a token |")
    for name, sentences in texts.items():
        for system, (segmenter, alternatives) in systems.items():
            tally = measure(sentences, segmenter, alternatives, errors := Counter())
            print(
                f"| {name} | {system} | {tally['words']:,} | {tally['right'] / tally['words']:.1%} "
                f"| {tally['numbers']} | {tally['right_numbers'] / tally['numbers']:.1%} "
                f"| {tally['readings'] / tally['tokens']:.2f} |"
            )
            if arguments.tuning and "MeCab" not in system:
                print(*(f"    {count} {error}" for error, count in errors.most_common(60)), sep="\n")


if __name__ == "__main__":
    main()
