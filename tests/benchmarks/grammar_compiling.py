"""Times `grammar compile` beside Julius's mkdfa.pl: python grammar_compiling.py time [NAME.grammar ...]

Besides the grammars named, it makes lists of random phrases, of two to six of 300 categories.
With `check` for `time`, it compares our automata with the NAME.dfa beside each Shift_JIS or ASCII grammar.
"""

import random
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from runner import Contender, compare, print_header

import lmtools


def read_dfa(file):
    """Each state's targets by category, and the accepting states. A shipped one may be non-deterministic."""
    arcs, accepting = defaultdict(lambda: defaultdict(set)), set()
    for line in file.read_text("utf-8").splitlines():
        *numbers, flags, _ = line.split()
        state, category, target = map(int, numbers)
        targets = arcs[state]
        if category >= 0:
            targets[category].add(target)
        if int(flags, 16) & 1:
            accepting.add(state)
    return arcs, accepting


def same_language(*automata):
    """Walk the automata together, through every combination of states that a string reaches."""
    reached = [(frozenset({0}),) * len(automata)]
    for subsets in reached:
        sides = list(zip(automata, subsets, strict=True))
        if len({accepting.isdisjoint(states) for (_, accepting), states in sides}) > 1:
            return False
        for label in {label for (arcs, _), states in sides for state in states for label in arcs[state]}:
            after = tuple(
                frozenset(target for state in states for target in arcs[state].get(label, ()))
                for (arcs, _), states in sides
            )
            if after not in reached:
                reached.append(after)
    return True


def check(grammars, prefix):
    same = our_states = their_states = 0
    for grammar in grammars:
        lmtools.compile_grammar(lmtools.read_grammar(grammar, encoding="shift_jis"), prefix)
        ours, theirs = (read_dfa(path.with_suffix(".dfa")) for path in (prefix, grammar))
        our_states, their_states = our_states + len(ours[0]), their_states + len(theirs[0])
        same += same_language(ours, theirs)
    print(f"{same} of {len(grammars)} have the same language; {our_states} states against {their_states}")


def write_phrases(prefix, count):
    choose = random.Random(0)
    names = [f"C{number}" for number in range(300)]
    phrases = [" ".join(choose.choices(names, k=choose.randint(2, 6))) for _ in range(count)]
    prefix.with_suffix(".grammar").write_text("S : B P E\n" + "".join(f"P : {p}\n" for p in phrases), "utf-8")
    prefix.with_suffix(".voca").write_text(
        "".join(f"% {n}\n{n.lower()} a\n" for n in ["B", "E", *names]), "utf-8"
    )


def time_compiling(work, prefix):
    ours = Contender("lmtools", f"lmtools grammar compile {prefix}.grammar")
    compare(
        work, ours, [Contender("mkdfa.pl", f"cd {prefix.parent} && mkdfa.pl {prefix.name}", ("mkdfa.pl",))]
    )


def time_all(grammars, prefix):
    print_header()
    for grammar in grammars:
        for suffix in (".grammar", ".voca"):
            shutil.copyfile(grammar.with_suffix(suffix), prefix.with_suffix(suffix))
        time_compiling(grammar.name, prefix)
    for count in (1000, 3000):
        write_phrases(prefix, count)
        time_compiling(f"{count:,} phrases", prefix)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"check": check, "time": time_all}[sys.argv[1]](list(map(Path, sys.argv[2:])), Path(folder, "g"))
