"""pocketsphinx processes, and the decoding of many recordings on all cores."""

import logging
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from lmtools.errors import LmtoolsError, require_extra
from lmtools.files.reading import File
from lmtools.files.writing import write_lines
from lmtools.runtime import progress
from lmtools.runtime.parallel import job_count
from lmtools.speech.audio import Audio, Samples, find_recordings, read_header, read_samples
from lmtools.speech.lexicon import Lexicon
from lmtools.speech.sphinx import worker
from lmtools.text.listing import first_few

log = logging.getLogger(__name__)

R = TypeVar("R")

_LOGGED_ERROR = re.compile(
    r'(?:ERROR|FATAL): "[^"]*", line \d+: (?:Line \d+: )?(.*?)(?:; word .* ignored)?$', re.M
)


class Decoder:
    """One process, running `worker`."""

    rate: int

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.wait()
        for stream in self._process.stdin, self._process.stdout, self._log:
            with suppress(OSError):
                stream.close()

    def call(self, subject: object, method: str, *arguments: Any, strict: bool = False) -> Any:
        """Call a method of the worker. `subject` is what an error names.

        pocketsphinx logs some faults, such as an undefined rule, and goes on. If `strict`, they are errors.
        """
        try:
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            cause = self._logged_error() or f"it stopped with status {self._process.wait()}; is memory short?"
        else:
            if not (cause := self._logged_error() if strict else ""):
                return result
        raise LmtoolsError(f"{subject}: pocketsphinx cannot use it: {cause}")

    def _logged_error(self) -> str:
        self._log.seek(0)
        found = _LOGGED_ERROR.search(self._log.read().decode(errors="replace"))
        return found[1] if found else ""


class Recordings:
    """Recordings to decode. They and the acoustic model are checked at once, before any slow work."""

    def __init__(self, audio: Audio, acoustic_model: File | None) -> None:
        require_extra("recognize", "speech", "pocketsphinx", "soundfile", "soxr")
        if acoustic_model is not None and not os.path.isfile(os.path.join(acoustic_model, "mdef")):
            raise LmtoolsError(f"{acoustic_model}: not an acoustic model; name the folder that holds 'mdef'")
        self._acoustic_model = acoustic_model
        self.files = find_recordings(audio)
        headers = {utterance: read_header(file) for utterance, file in self.files.items()}
        self.seconds = {utterance: seconds for utterance, (seconds, _) in headers.items()}
        self._rates = {utterance: rate for utterance, (_, rate) in headers.items()}

    def keep(self, ids: Iterable[str]) -> None:
        """Leave out all other recordings."""
        self.files = {utterance: self.files[utterance] for utterance in sorted(ids)}

    def decode(
        self,
        work: Callable[[Decoder, str, Samples], R],
        lexicon: Lexicon,
        search: Mapping[str, Any],
    ) -> dict[str, R]:
        """`work(decoder, id, samples)` for each recording, by decoders that know the words of `lexicon`.

        `search` holds pocketsphinx's settings for the language model or grammar.
        """
        count = min(job_count(), len(self.files))
        idle: SimpleQueue[Decoder] = SimpleQueue()

        def start(decoder: Decoder) -> None:
            subject = f"{lexicon.name} with {self._acoustic_model or 'the English acoustic model'}"
            decoder.rate = decoder.call(subject, "start", settings, strict=True)
            idle.put(decoder)

        def decode_one(utterance: str) -> R:
            decoder = idle.get()
            try:
                return work(decoder, utterance, read_samples(self.files[utterance], decoder.rate))
            finally:
                idle.put(decoder)

        # The processes are stopped before the threads are joined. Otherwise an error or Ctrl-C would have to
        # wait until each had finished its utterance.
        with ThreadPoolExecutor(count) as threads, ExitStack() as stack:
            dictionary = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "words.dict")
            write_lines(dictionary, lexicon.sphinx_lines())
            settings = {"lm": None, "dict": dictionary, **search}
            if self._acoustic_model is not None:
                settings["hmm"] = os.path.abspath(self._acoustic_model)
            decoders = [stack.enter_context(Decoder()) for _ in range(count)]
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            with progress.task("Loading the recogniser"):
                list(threads.map(start, decoders))
            self._warn_of_low_rates(decoders[0].rate)
            longest_first = sorted(self.files, key=self.seconds.__getitem__, reverse=True)
            results = {}
            with progress.task("Recognising", sum(self.seconds[name] for name in self.files)) as advance:
                for utterance, result in zip(
                    longest_first, threads.map(decode_one, longest_first), strict=True
                ):
                    results[utterance] = result
                    advance(self.seconds[utterance])
        return {utterance: results[utterance] for utterance in self.files}

    def _warn_of_low_rates(self, rate: int) -> None:
        if narrow := [utterance for utterance in self.files if self._rates[utterance] < rate]:
            log.warning(
                "sampled below the acoustic model's %d Hz, so expect more errors: %s",
                rate,
                first_few(narrow, 3),
            )
