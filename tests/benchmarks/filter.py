"""Measures `filter` and `select`. The peers are trafilatura and kenlm, which must be installed.

filter.py prose LANG TEXT...      prose kept and junk dropped
filter.py pages FOLDER            main-text F1, and the perplexity of a model of the output
filter.py manual LANG PAGES [REF] prose kept of a translation of the Debian Administrator's Handbook
filter.py languages REF TEXT...   lines of other languages that a reference keeps
filter.py menus FOLDER            menus dropped and text kept, in pages flattened to text
filter.py page-speed FOLDER       against trafilatura
filter.py text-speed LANG TEXT    against a Python loop over kenlm
filter.py bucket-speed MODEL TOKENIZER JSONL     against a loop over sentencepiece and kenlm
filter.py call-speed TEXT [MODEL [TOKENIZER]]    one call of a Filter
filter.py select LIKE DEV TEST POOL...
filter.py select-speed LIKE DEV POOL...

FOLDER holds pages/NAME.html.gz, and labels.json with each NAME's "articleBody", as in scrapinghub's
article-extraction-benchmark.
"""

import gzip
import json
import logging
import random
import re
import shlex
import statistics
import sys
import tempfile
import timeit
import unicodedata
from collections import Counter
from itertools import chain, islice
from pathlib import Path

from flattening import flattened, menu_lines, menus
from junk import make_junk
from runner import Contender, compare, print_header

import lmtools
from lmtools.filtering.filtering import filter
from lmtools.filtering.judging.reference_texts import sample_lines
from lmtools.filtering.pages import Page
from lmtools.filtering.selection import select
from lmtools.text.sources import text_lines

TRAFILATURA_LOOP = """
import sys, multiprocessing, trafilatura
def extract(file):
    return trafilatura.extract(open(file, "rb").read(), include_comments=False) or ""
apply = multiprocessing.Pool().imap if sys.argv[1] == "pool" else map
for text in apply(extract, sys.argv[2:]):
    print(text)
"""
KENLM_LOOP = """
import sys, kenlm
model = kenlm.Model(sys.argv[1])
for line in open(sys.argv[2], encoding="utf-8"):
    if model.perplexity(" ".join(line.strip().replace(" ", "▁"))) < 1000:
        sys.stdout.write(line)
"""
CCNET_LOOP = """
import json, sys, kenlm, sentencepiece
model, pieces = kenlm.Model(sys.argv[1]), sentencepiece.SentencePieceProcessor(sys.argv[2])
for record in map(json.loads, open(sys.argv[3], encoding="utf-8")):
    lines = [pieces.encode_as_pieces(line) for line in record["text"].split("\\n") if line]
    total, count = sum(model.score(" ".join(line)) for line in lines), sum(len(line) + 1 for line in lines)
    record["perplexity"] = 10 ** (-total / count)
    print(json.dumps(record, ensure_ascii=False))
"""


def prose(lang, *texts):
    def share_kept(lines):
        return filter(lines, lang=lang, keep_repeats=True).kept / len(lines)

    clean = []
    for text in texts:
        lines = list(dict.fromkeys(line for line in text_lines(text) if line.strip()))
        clean += random.Random(0).sample(lines, min(len(lines), 1000))
        capitals = share_kept([line.upper() for line in lines])
        print(f"| {Path(text).name} | {share_kept(lines):.1%} kept | {capitals:.1%} in capitals |")
    for kind, lines in make_junk(clean, seed=1).items():
        capitals = 1 - share_kept([line.upper() for line in lines])
        print(f"| {kind} | {1 - share_kept(lines):.1%} dropped | {capitals:.1%} in capitals |")


def languages(reference, *texts):
    """The share of each text's first 400 lines that a reference keeps."""
    prose = lmtools.Filter(reference=reference)
    shares = (statistics.mean(map(prose, islice(text_lines(text), 400))) for text in texts)
    print(f"| {Path(reference).name} |", *(f"{share:.1%} |" for share in shares))


def overlap(outputs, labels):
    """The benchmark's measure: precision and recall of runs of four words, each averaged over pages."""

    def shingles(text):
        words = re.findall(r"\w+", text)
        return Counter(tuple(words[at : at + 4]) for at in range(max(len(words) - 3, bool(words))))

    pairs = [(shingles(output), shingles(label)) for output, label in zip(outputs, labels, strict=True)]
    precision = statistics.mean((found & true).total() / found.total() for found, true in pairs if found)
    recall = statistics.mean((found & true).total() / true.total() for found, true in pairs)
    return precision, recall, 2 * precision * recall / (precision + recall)


def _read_pages(folder):
    """The files, their bytes, their main texts, and the numbers of those in English."""
    labelled = json.loads(Path(folder, "labels.json").read_text("utf-8"))
    files = [Path(folder, "pages", f"{name}.html.gz") for name in sorted(labelled)]
    labels = [labelled[name]["articleBody"] for name in sorted(labelled)]
    bodies = [gzip.decompress(file.read_bytes()) for file in files]
    english = [
        n for n, text in enumerate(labels) if len(re.findall(r"\b(the|and|of)\b", text)) > len(text) / 150
    ]
    return files, bodies, labels, english


def _kept_by_page(files, **options):
    texts = dict.fromkeys(map(str, files), "")
    for line in map(json.loads, filter(files, format="jsonl", **options).lines):
        texts[line["source"]] += line["text"] + "\n"
    return list(texts.values())


def pages(folder):
    """Only the pages in English are used, since the filter drops the others on purpose."""
    import trafilatura

    files, bodies, labels, english = _read_pages(folder)
    files, bodies, labels = ([values[n] for n in english] for values in (files, bodies, labels))
    articles = (Page("", body).paragraphs(article_only=True) for body in bodies)
    outputs = {
        "filter": _kept_by_page(files, lang="en"),
        "filter --extract article": _kept_by_page(files, lang="en", extract="article"),
        "the article, unfiltered": [
            "\n".join(text for text, reason in page if not reason) for page in articles
        ],
        "trafilatura": [trafilatura.extract(body) or "" for body in bodies],
        "trafilatura, no comments": [
            trafilatura.extract(body, include_comments=False) or "" for body in bodies
        ],
        "trafilatura, favouring recall": [
            trafilatura.extract(body, favor_recall=True) or "" for body in bodies
        ],
    }
    vocab = " ".join(lmtools.segment("\n".join(labels).splitlines(), lang="en")).split()
    print(f"| {len(files)} pages | Precision | Recall | F1 | Perplexity |")
    for tool, texts in outputs.items():
        perplexities = []
        for half in (0, 1):
            model = lmtools.train("\n".join(texts[half::2]).splitlines(), lang="en", vocab=vocab)
            perplexities.append(lmtools.ppl(model, "\n".join(labels[1 - half :: 2]).splitlines()).perplexity)
        scores = " | ".join(f"{score:.3f}" for score in overlap(texts, labels))
        print(f"| {tool} | {scores} | {statistics.geometric_mean(perplexities):,.0f} |")


def manual(lang, folder, reference=None):
    """In a manual made from DocBook, the prose is what lies in <div class="para">."""
    import trafilatura
    from lxml import html

    def letters(text):
        return re.sub(r"\W|_", "", unicodedata.normalize("NFKC", text))

    def paragraphs(page):
        """Those that a translation leaves in English do not count."""
        texts = (div.text_content() for div in html.parse(page).xpath('//div[@class="para"][not(.//div)]'))
        return [
            letters(text) for text in texts if lang == "en" or not re.search(r" (the|and|of|to|is) ", text)
        ]

    files = sorted(Path(folder).glob("*.html"))
    options = {"lang": lang, "reference": reference, "keep_repeats": True}
    outputs = {
        "filter": _kept_by_page(files, **options),
        "filter --extract article": _kept_by_page(files, extract="article", **options),
        "trafilatura": [trafilatura.extract(file.read_bytes(), favor_recall=True) or "" for file in files],
    }
    for tool, texts in outputs.items():
        found = Counter()
        for file, text in zip(files, map(letters, texts), strict=True):
            found.update(
                line[at : at + 10] in text for line in paragraphs(file) for at in range(0, len(line) - 9, 10)
            )
        print(f"| {Path(folder).name} | {tool} | {found[True] / found.total():.1%} of the prose |")


def _kept_of_record(lines):
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        print(json.dumps({"text": "\n".join(lines)}), file=file, flush=True)
        return set(filter(file.name, lang="en").lines)


def flattened_pages(folder):
    """On the odd pages in English. The even ones were used in development."""
    _, bodies, labels, english = _read_pages(folder)
    odd = [n for n in english if n % 2]
    lines = [line for n in odd for line in menu_lines(bodies[n])]
    kept = filter(lines, lang="en", keep_repeats=True).kept
    print(f"| {len(lines)} menus, a line each | {1 - kept / len(lines):.1%} dropped |")
    for form, keep in [
        ("JSON Lines", _kept_of_record),
        ("text", lambda lines: filter(lines, lang="en").lines),
    ]:
        items, characters = Counter(), Counter()
        for n in odd:
            lines = flattened(bodies[n])
            kept = set(keep(lines))
            items.update(item in kept for item in set(lines).intersection(chain(*menus(bodies[n]))))
            for line in set(lines).intersection(" ".join(line.split()) for line in labels[n].split("\n")):
                characters[line in kept] += len(line)
        dropped, main = items[False] / items.total(), characters[True] / characters.total()
        print(
            f"| {len(odd)} pages as {form} | {dropped:.1%} of {items.total()} items dropped | {main:.1%} kept |"
        )


def _python(name, program, *arguments):
    return Contender(name, shlex.join([sys.executable, "-c", program, *map(str, arguments)]))


def page_speed(folder, copies=10):
    with tempfile.TemporaryDirectory() as scratch:
        for file in Path(folder, "pages").iterdir():
            for copy in range(int(copies)):
                Path(scratch, f"{copy}-{file.stem[:8]}.html").write_bytes(gzip.decompress(file.read_bytes()))
        files = sorted(map(str, Path(scratch).iterdir()))
        peers = [_python(f"trafilatura, {how}", TRAFILATURA_LOOP, how, *files) for how in ("loop", "pool")]
        print_header()
        compare(f"{len(files)} pages", Contender("lmtools", shlex.join(["lmtools", "filter", *files])), peers)


def text_speed(lang, text):
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "characters.arpa")
        lmtools.train(sample_lines(lang), lang=lmtools.Segmenter(lang, "char")).save(model)
        ours = Contender("lmtools", shlex.join(["lmtools", "filter", text]))
        print_header()
        compare(Path(text).name, ours, [_python("kenlm loop", KENLM_LOOP, model, text)])


def bucket_speed(model, tokenizer, documents):
    ours = ["lmtools", "filter", documents, "--model", model, "--tokenizer", tokenizer, "--buckets"]
    peer = _python("sentencepiece and kenlm loop", CCNET_LOOP, model, tokenizer, documents)
    print_header()
    compare(Path(documents).name, Contender("lmtools", shlex.join(ours)), [peer])


def call_speed(text, model=None, tokenizer=None):
    lines = list(islice(text_lines(text), 3000))
    prose = lmtools.Filter(model=model, tokenizer=tokenizer) if model else lmtools.Filter("en")
    calls = {
        "call": lambda: [*map(prose, lines)],
        "judge": lambda: [*map(prose.judge, lines)],
        "columns": lambda: prose.columns(lines),
    }
    for name, call in calls.items():
        microseconds = min(timeit.repeat(call, number=1, repeat=3)) / len(lines) * 1e6
        print(
            f"| {name} | {microseconds:.1f} µs a line of {statistics.mean(map(len, lines)):.0f} characters |"
        )


def selection(like, dev, test, *pool):
    pool = [Path(file) for file in pool]
    vocab = lmtools.train(pool, order=1).vocabulary.words

    def report(name, text):
        for smoothing in ("witten-bell", "kneser-ney"):
            result = lmtools.ppl(lmtools.train(text, vocab=vocab, smoothing=smoothing), test)
            print(f"| {name} | {smoothing} | {result.perplexity:.1f} |")

    report("whole pool", pool)
    for amount in ({"keep": 0.1}, {"tune": dev}):
        chosen = select(pool, like=like, **amount)
        words = sum(len(line.split()) for line in chosen.lines)
        report(f"{chosen.kept / chosen.total:.1%} of lines, {words:,} words", chosen.lines)


def selection_speed(like, dev, *pool):
    print_header()
    compare(
        "select",
        Contender("lmtools", shlex.join(["lmtools", "select", *pool, "--like", like, "--tune", dev])),
        [],
    )


if __name__ == "__main__":
    jobs = {
        "prose": prose,
        "languages": languages,
        "pages": pages,
        "manual": manual,
        "menus": flattened_pages,
        "page-speed": page_speed,
        "text-speed": text_speed,
        "bucket-speed": bucket_speed,
        "call-speed": call_speed,
        "select": selection,
        "select-speed": selection_speed,
    }
    if len(sys.argv) < 3 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    logging.disable()
    jobs[sys.argv[1]](*sys.argv[2:])
