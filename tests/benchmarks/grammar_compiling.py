"""Times `grammar compile` beside Julius's mkdfa.pl: python grammar_compiling.py [NAME.grammar ...]

Besides the grammars named, it makes lists of random phrases, of two to six of 300 categories.
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

from runner import Contender, compare, print_header


def write_phrases(prefix, count):
    choose = random.Random(0)
    names = [f"C{number}" for number in range(300)]
    phrases = [" ".join(choose.choices(names, k=choose.randint(2, 6))) for _ in range(count)]
    prefix.with_suffix(".grammar").write_text("S : B P E\n" + "".join(f"P : {p}\n" for p in phrases))
    prefix.with_suffix(".voca").write_text("".join(f"% {n}\n{n.lower()} a\n" for n in ["B", "E", *names]))


def time_compiling(work, prefix):
    ours = Contender("lmtools", f"lmtools grammar compile {prefix}.grammar")
    compare(
        work, ours, [Contender("mkdfa.pl", f"cd {prefix.parent} && mkdfa.pl {prefix.name}", ("mkdfa.pl",))]
    )


if __name__ == "__main__":
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "g")
        for grammar in map(Path, sys.argv[1:]):
            for suffix in (".grammar", ".voca"):
                shutil.copy(grammar.with_suffix(suffix), prefix.with_suffix(suffix))
            time_compiling(grammar.name, prefix)
        for count in (1000, 3000):
            write_phrases(prefix, count)
            time_compiling(f"{count:,} phrases", prefix)
