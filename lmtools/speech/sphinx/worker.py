"""The process that runs pocketsphinx. It answers pickled `(method, arguments)` calls on standard input.

pocketsphinx holds the GIL, keeps global state and exits on some bad files, so it gets processes of its own.
This file is run as a script, and imports nothing from lmtools.
"""

import locale
import math
import os
import pickle
from collections.abc import Sequence
from typing import Any

Arc = tuple[int, int, float, str] | tuple[int, int, float]
"""From state, to state, probability, and the word unless there is none."""

SCORE_SHIFT = 10
"""pocketsphinx drops this many low bits of its acoustic scores."""


def chain_arcs(words: Sequence[str], first_state: int) -> list[Arc]:
    """The arcs that read the words in turn."""
    return [(state, state + 1, 1.0, word) for state, word in enumerate(words, first_state)]


def _import_from(folder: str) -> None:
    """pocketsphinx splits its search path at colons, so a folder cannot always be named in it."""
    os.chdir(folder)
    os.environ["JSGF_PATH"] = "."


class Worker:
    """The calls that a process answers."""

    def compile_jsgf(self, jsgf: str, rule: str, imports: str) -> list[str]:
        """The words that a rule of a JSGF file can produce. `imports` is the folder of other grammars."""
        from pocketsphinx import Jsgf, LogMath

        _import_from(imports)
        grammar = Jsgf(jsgf)
        grammar.build_fsg(grammar.get_rule(rule), LogMath(), 1.0).writefile_symtab(f"{jsgf}.words")
        with open(f"{jsgf}.words", "rb") as table:
            return [line.rsplit(None, 1)[0].decode() for line in table][1:]

    def start(self, settings: dict[str, Any]) -> int:
        """Load the models, and return the sample rate that they expect."""
        from pocketsphinx import Decoder

        _import_from(settings.pop("imports", "."))
        self.decoder = Decoder(loglevel="ERROR", **settings)
        return int(self.decoder.config["samprate"])

    def decode(self, samples: bytes) -> str:
        """The words of one utterance."""
        if not any(samples):  # Digital silence has no cepstral mean, and decodes as nonsense.
            return ""
        self.decoder.reinit_feat()  # Forgets the noise level of the utterance before.
        self.decoder.start_utt()
        self.decoder.process_raw(samples, full_utt=True)
        self.decoder.end_utt()
        hypothesis = self.decoder.hyp()
        return str(hypothesis.hypstr) if hypothesis else ""

    def decode_arcs(self, samples: bytes, arcs: list[Arc], final_state: int) -> str:
        """The words on an automaton's best path from state 0."""
        self.decoder.add_fsg("arcs", self.decoder.create_fsg("arcs", 0, final_state, arcs))
        self.decoder.activate_search("arcs")
        return self.decode(samples)

    def align(self, samples: bytes, words: list[str]) -> float:
        """The log likelihood, in nats, that these words were said; -inf if they cannot be fitted."""
        if not words or not self.decode_arcs(samples, chain_arcs(words, 0), len(words)):
            return -math.inf
        return math.log(self.decoder.hyp().score) * (1 << SCORE_SHIFT)


def main() -> None:
    if os.name == "nt":  # pocketsphinx gives file names to the C library in UTF-8.
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # The JSGF scanner prints what it cannot match.
    calls, worker = os.fdopen(0, "rb"), Worker()
    while calls.peek(1):
        method, arguments = pickle.load(calls)
        pickle.dump(getattr(worker, method)(*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    main()
