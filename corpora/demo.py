"""The whole job on the sample texts: segment, train, merge, prune, score, and export to Julius."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import lmtools
from lmtools.corpora.compiling_ahead import compile_ahead
from lmtools.files.reading import File, read_lines
from lmtools.files.writing import write_lines
from lmtools.runtime.parallel import job_count, using_jobs
from lmtools.runtime.workers import ProcessPool
from lmtools.speech.folders import make_folder, require_unused
from lmtools.text.sources import split_tokens

log = logging.getLogger(__name__)

SAMPLES = Path(__file__).with_name("samples")
DOMAINS = ("health", "cooking")
HOLD_OUT_EVERY = 5
PRUNE_TO = (0.5, 0.25, 0.1)


@dataclass(frozen=True)
class Row:
    """A model's size, and its perplexity on the held-out text of each domain and of "both"."""

    name: str
    counts: list[int]
    arpa_bytes: int
    perplexities: dict[str, float]


@dataclass(frozen=True)
class Demo:
    """What the demo measured. As a string, it is a report."""

    example: str
    training_sentences: int
    held_out_sentences: int
    oov_rate: float
    rows: list[Row]
    exported: list[str]
    """The names of the files for Julius."""
    pronunciations: int

    def __str__(self) -> str:
        heads = ["1-grams", "2-grams", "3-grams", "ARPA kB", *self.rows[0].perplexities]
        table = [("Model", heads)]
        for row in self.rows:
            sizes = [*row.counts, round(row.arpa_bytes / 1000)]
            table.append(
                (row.name, [*map("{:,}".format, sizes), *map("{:.1f}".format, row.perplexities.values())])
            )
        return "\n".join(
            [
                f"Segmented two model-written Japanese texts, as in: {self.example}",
                f"Trained on {self.training_sentences} sentences, and held out {self.held_out_sentences}.",
                "",
                f"{'Held-out perplexity':>79}",
                *(f"{name:<16}" + "".join(f"{cell:>9}" for cell in cells) for name, cells in table),
                "",
                "Lower perplexity is better. All the models share one vocabulary, so they are scored",
                f"on the same words; the {self.oov_rate:.1%} of held-out words outside it are left out.",
                "",
                f"Exported the last model to Julius, with {self.pronunciations:,} pronunciations:",
                f"  {' '.join(self.exported)}",
                "`lmtools demo -o DIR` keeps these files in DIR/dictation.",
            ]
        )


def _models(training: dict[str, list[str]]) -> Iterator[tuple[str, lmtools.LanguageModel]]:
    # With a vocabulary each, a model would look better for every word that it does not know.
    vocab = sorted({word for sentence in chain(*training.values()) for word in split_tokens(sentence)})
    models = []
    for domain, sentences in training.items():
        log.info(f"== train {domain}")
        models.append(lmtools.train(sentences, vocab=vocab))
        yield domain, models[-1]
    log.info("== merge")
    merged = lmtools.merge(models)
    yield "merged", merged
    for share in PRUNE_TO:
        log.info(f"== prune --keep {share}")
        yield f"pruned-{share}", lmtools.prune(merged, keep=share)
    log.info("== prune --keep 0.1 --min-order 3")
    yield "for-julius", lmtools.prune(merged, keep=0.1, min_order=3)


def _run(folder: Path) -> Demo:
    training, held_out = {}, {}
    for domain in DOMAINS:
        sentences = list(lmtools.segment(SAMPLES / f"{domain}.txt"))
        held_out[domain] = sentences[::HOLD_OUT_EVERY]
        del sentences[::HOLD_OUT_EVERY]
        training[domain] = sentences
        write_lines(folder / f"{domain}.train.txt", training[domain])
        write_lines(folder / f"{domain}.test.txt", held_out[domain])
    held_out["both"] = list(chain(*held_out.values()))
    rows = []
    for name, model in _models(training):
        path = folder / f"{name}.arpa"
        model.save(path)
        scores = {domain: lmtools.ppl(model, sentences) for domain, sentences in held_out.items()}
        perplexities = {domain: score.perplexity for domain, score in scores.items()}
        rows.append(Row(name, model.counts, path.stat().st_size, perplexities))
    both = scores["both"]
    log.info("== export julius")
    dictation = folder / "dictation"
    lmtools.export_julius(model, dictation)
    return Demo(
        example=training[DOMAINS[0]][0],
        training_sentences=sum(map(len, training.values())),
        held_out_sentences=both.sentences,
        oov_rate=both.oov_rate,
        rows=rows,
        exported=sorted(file.name for file in dictation.iterdir()),
        pronunciations=len(list(read_lines(dictation / "words.dict"))),
    )


def demo(folder: File | None = None, *, jobs: int | None = None) -> Demo:
    """Train a trigram for each sample domain, merge and prune them, score each model, and export the last to Julius.

    The texts and models are kept in `folder`, which must be new or empty, if one is given.
    """
    with using_jobs(jobs), TemporaryDirectory() as scratch:
        folder = Path(folder or scratch)
        require_unused(folder)
        # The first run after installing is nearly all compiling, which a second process can share.
        with ProcessPool(1) as helper:
            if job_count() > 1:
                helper.submit(compile_ahead)
            return _run(make_folder(folder))
