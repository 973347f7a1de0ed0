"""A class model by brute force: the sum over every way to cut a sentence into members."""

from dataclasses import dataclass

from hypothesis import strategies as st

from tests.reference import BOS, EOS, Backoff, arpa_text


@dataclass
class ClassBackoff:
    classes: Backoff
    members: list[tuple[str, tuple[str, ...], float]]

    @classmethod
    def of(cls, model):
        ngrams, section = arpa_text(model).split("\\class\\\n")
        count, *lines = section.splitlines()
        assert int(count) == len(lines)
        members = [
            (
                name,
                tuple(word.removesuffix(f"+{name}") if "<unk>" in word else word for word in words),
                10 ** float(p),
            )
            for name, *words, p in map(str.split, lines)
        ]
        return cls(Backoff.parse(ngrams), members)

    def share(self, name, text):
        return sum(p for *member, p in self.members if member == [name, tuple(text.split())])

    def probability(self, words, history=(BOS,), backward=False):
        """That a sentence is exactly these words."""
        context = history[max(len(history) - self.classes.order + 1, 0) :]
        if not words:
            return self.classes.p(EOS, context)
        return sum(
            self.classes.p(name, context)
            * p
            * self.probability(words[len(member) :], (*history, name), backward)
            for name, member, p in self.members
            if tuple(words[: len(member)]) == (member[::-1] if backward else member)
        )


def class_lists(words="abcdefg", longest=3):
    """Classes that may overlap, with members that a corpus of a to e lacks."""
    member = st.lists(st.sampled_from(words), min_size=1, max_size=longest).map(" ".join)
    return st.dictionaries(st.sampled_from("XYZ"), st.lists(member, min_size=1, max_size=3), min_size=1)
