"""`curve`: what each size of a model costs in perplexity and in word error."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmtools.errors import LmtoolsError, UsageError, require_extra
from lmtools.files.cells import table_cell
from lmtools.files.figures import figure_format, saved_figure
from lmtools.files.jobs import job
from lmtools.files.reading import File
from lmtools.formats.model_files import read_model
from lmtools.formats.stored import ModelInput
from lmtools.loading.loading import ModelSource, as_model, model_in
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import ScoredBlock, SentenceMarking, blocks_for, map_scores, perplexity_of
from lmtools.pruning.pruning import METHODS, Pruner, Target, check_method, held_out
from lmtools.runtime import progress
from lmtools.runtime.parallel import using_jobs
from lmtools.scoring.perplexity import ppl
from lmtools.segmenting.tokenised import Lang
from lmtools.segmenting.unspaced import has_unspaced_script
from lmtools.speech.audio import Audio, find_recordings
from lmtools.speech.ctc.decoding import decode
from lmtools.speech.ctc.frames import Logits, read_logits
from lmtools.speech.error_rates import wer
from lmtools.speech.sphinx.recognition import recognize
from lmtools.speech.transcripts import read_transcripts
from lmtools.table.scoring import LOG10_UNLISTED, START
from lmtools.text.alphabet import AlphabetSource, read_alphabet
from lmtools.text.sources import Text, with_layout
from lmtools.text.vocabulary import BOS, UNKNOWN_WORDS

SHARES = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01)
UNPRUNED = "unpruned"


@dataclass(frozen=True)
class Point:
    """One model of a curve."""

    name: str
    """The method, "unpruned", or the name under which the model was given."""
    ngrams: int
    """Of order 2 and up."""
    share: float
    """Of the unpruned model's `ngrams`."""
    perplexity: float
    """On the words that the unpruned model knows. Those that another model lacks share its unknown word."""
    word_error: float | None
    """As a fraction; of characters, if the logits spell a script without spaces. None without audio or logits."""


@job(reads=["model", "text", "transcripts", "lexicon", "logits", "alphabet"], writes=["plot"])
def curve(
    model: ModelSource,
    text: Text,
    *,
    keep: Sequence[float] = SHARES,
    methods: Sequence[str] = ("auto", "stolcke"),
    min_order: int = 2,
    compare: Mapping[str, Sequence[ModelSource]] | None = None,
    audio: Audio | None = None,
    logits: Logits | None = None,
    alphabet: AlphabetSource | None = None,
    decoding: Mapping[str, Any] | None = None,
    transcripts: File | None = None,
    lexicon: File | None = None,
    acoustic_model: File | None = None,
    plot: File | None = None,
    lang: Lang = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> list[Point]:
    """Prune a model to each share in `keep` by each method, and measure every result on held-out `text`.

    `compare` names groups of models that were pruned elsewhere. Given `audio` and its `transcripts`,
    each model also recognises the speech, as in `recognize`. Given `logits` and their `alphabet` instead, it decodes
    them with the settings `decoding`, as in `decode`. `plot` is a picture to write.
    """
    text = with_layout(text, field, input_format)
    targets = [Target(share, min_order=min_order) for share in sorted(set(keep), reverse=True)]
    for method in methods:
        check_method(method)
    if (audio is not None) + (logits is not None) != (transcripts is not None):
        raise UsageError(
            "--transcripts goes together with either --audio or --logits, as in --audio clips/ --transcripts clips.txt"
        )
    if (logits is None) != (alphabet is None):
        raise UsageError("--logits and --alphabet go together, as in --logits test.npz --alphabet vocab.json")
    if plot is not None:
        figure_format(plot)
    with using_jobs(jobs):
        word_error = None
        if audio is not None and transcripts is not None:
            word_error = _word_error(audio, transcripts, lexicon, acoustic_model, encoding)
        if logits is not None and alphabet is not None and transcripts is not None:
            word_error = _ctc_word_error(logits, alphabet, decoding or {}, transcripts, encoding)
        full = as_model(model, encoding)
        sentences, size = held_out(full, text, lang, encoding), sum(full.counts[1:])

        def measure(name: str, model: LanguageModel, counts: Sequence[int], perplexity: float) -> Point:
            ngrams, rate = sum(counts[1:]), word_error(model) if word_error else None
            advance(1)
            return Point(name, ngrams, ngrams / size if size else 1, perplexity, rate)

        def own_models() -> Iterator[tuple[str, LanguageModel]]:
            yield UNPRUNED, full
            for method in dict.fromkeys(methods):
                pruner = Pruner(full, method)
                yield from ((method, pruner.shrunk(target)) for target in targets)

        given = [(name, source) for name, sources in (compare or {}).items() for source in sources]
        others, points = [], []
        with progress.task("Measuring", len(given) + 1 + len(set(methods)) * len(targets)) as advance:
            for name, source in given:  # First, so that a wrong file name wastes little time.
                other, counts = _opened(source, encoding)
                others.append(measure(name, other, counts, _comparable_ppl(other, name, full, sentences)))
            for name, small in own_models():
                points.append(
                    measure(name, small, small.counts, ppl(small, sentences, lang="none").perplexity)
                )
    if plot is not None:
        draw(points + others, plot)
    return points + others


def _opened(source: ModelSource, encoding: str) -> tuple[LanguageModel, Sequence[int]]:
    """A model and its n-grams by order, without the suffixes that reading adds to a file that lacks them."""
    if isinstance(source, LanguageModel):
        return source, source.counts
    file = read_model(ModelInput.open(source, encoding))
    model = model_in(file)
    return model, file.quirks.row_counts if file.quirks else model.counts


def _comparable_ppl(model: LanguageModel, name: str, full: LanguageModel, sentences: list[str]) -> float:
    """A model's perplexity on the words that `full` knows. Those that it lacks share its unknown word equally."""
    lacking = set(full.vocabulary.words).difference(model.vocabulary.words, [BOS, *UNKNOWN_WORDS])
    log10_share = -np.log10(max(len(lacking), 1))

    def totals(block: ScoredBlock) -> tuple[float, int]:
        ids, _, token = block.sentences
        counted = ids > START
        counted[token >= 0] &= ~full.entries.is_oov(full.entries.of_tokens(block.tokens))[token[token >= 0]]
        log10_prob = block.scores.log10_prob + log10_share * block.oov
        if len(unscored := token[counted & block.oov & (log10_prob < LOG10_UNLISTED / 2)]):
            raise LmtoolsError(
                f"a model of {name} lacks {block.tokens.text(unscored[0])!r} and has no probability for unknown "
                "words, so its perplexity cannot be compared; give the models one vocabulary, by convert --vocab"
            )
        return log10_prob[counted].sum(), counted.sum()

    blocks = blocks_for(model, sentences, "none", "utf-8")
    log10_prob, count = np.sum(list(map_scores(totals, model, blocks, SentenceMarking(trace=True))), axis=0)
    return float(perplexity_of(log10_prob, count))


def _word_error(
    audio: Audio, transcripts: File, lexicon: File | None, acoustic_model: File | None, encoding: str
) -> Callable[[LanguageModel], float]:
    """The function from a model to its word error rate. Unpaired recordings are refused at once."""
    require_extra("--audio", "speech", "pocketsphinx")
    recordings, truth = find_recordings(audio), read_transcripts(transcripts, encoding)
    wer(truth, dict.fromkeys(recordings, ""))

    def rate(model: LanguageModel) -> float:
        heard = recognize(
            model, recordings, lexicon=lexicon, acoustic_model=acoustic_model, encoding=encoding
        )
        return wer(truth, heard).rate

    return rate


def _ctc_word_error(
    logits: Logits, alphabet: AlphabetSource, settings: Mapping[str, Any], transcripts: File, encoding: str
) -> Callable[[LanguageModel], float]:
    """The same for the output of a CTC speech model. In a script without spaces, it counts characters."""
    arrays, truth = dict(read_logits(logits)), read_transcripts(transcripts, encoding)
    labels = read_alphabet(alphabet, encoding)
    unit: Any = "char" if has_unspaced_script("".join(truth.values())) else "word"
    wer(truth, dict.fromkeys(arrays, ""), unit=unit)
    return lambda model: wer(truth, decode(model, arrays, labels, **settings), unit=unit).rate


def table_lines(points: Sequence[Point]) -> Iterator[str]:
    """A tab-separated table, with a header."""
    yield "model\tngrams\tshare\tperplexity" + "\tword_error" * (points[0].word_error is not None)
    for point in points:
        rate = "" if point.word_error is None else f"\t{point.word_error:.2%}"
        yield f"{table_cell(point.name)}\t{point.ngrams}\t{point.share:.1%}\t{point.perplexity:.2f}{rate}"


def _legend(name: str) -> str:
    """matplotlib would read dollar signs as mathematics."""
    return f"lmtools {name}" if name in METHODS else name.replace("$", r"\$")


def draw(points: Sequence[Point], file: File) -> None:
    """Plot perplexity against size, with a line for each name, and word error beside it if there is any."""
    from matplotlib.ticker import EngFormatter, LogLocator

    panels = {"Perplexity": {point: point.perplexity for point in points}}
    if rates := {point: 100 * point.word_error for point in points if point.word_error is not None}:
        panels["Word error rate (%)"] = rates
    with saved_figure(file, (2.5 + 5 * len(panels), 4.5)) as figure:
        for axes, (label, values) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            for name in dict.fromkeys(point.name for point in values):
                line = sorted((point.ngrams, value) for point, value in values.items() if point.name == name)
                if name == UNPRUNED:
                    axes.axhline(
                        line[0][1], color="grey", linestyle=":", label=f"{name} ({line[0][0]:,} n-grams)"
                    )
                else:
                    axes.plot(*zip(*line, strict=True), marker="o", markersize=4, label=_legend(name))
            axes.set(xscale="log", xlabel="N-grams of order 2 and up", ylabel=label)
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.tick_params(which="minor", labelbottom=False)
            axes.grid(alpha=0.3)
            axes.legend()
