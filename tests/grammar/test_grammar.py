"""Julian grammars, against languages found by brute force and against pocketsphinx's JSGF reader."""

import itertools
from collections import Counter, defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmtools.errors import FormatError, LmtoolsError
from lmtools.grammar import automaton
from lmtools.grammar.compiler import backward_automaton, compile_grammar
from lmtools.grammar.jsgf import grammar_to_jsgf
from lmtools.grammar.julian import read_grammar
from lmtools.grammar.sentences import accept_sentences, sample_grammar

LETTERS = "% a\na ah\n% b\nb b iy\n% c\nc s iy\n"
TEA_RULES = """# 注文
S : NS_B ORDER NS_E
ORDER : ORDER NOISE AND ITEM
ORDER : ITEM
ITEM : DRINK
ITEM : DRINK COUNT
"""
TEA_WORDS = """% NS_B
<s> silB
% NS_E
</s> silE
% NOISE
、 sp
% AND
と t o
% DRINK
緑茶 ry o k u ch a
麦茶 m u g i ch a
% COUNT
二つ f u t a ts u
二つ f u t a: ts u
"""
LONGEST = 5


def write(folder, rules, words=LETTERS, encoding="utf-8"):
    (folder / "g.grammar").write_bytes(rules.encode(encoding))
    (folder / "g.voca").write_bytes(words.encode(encoding))
    return folder / "g.grammar"


@st.composite
def rule_sets(draw):
    """Layers of symbols. Those of one layer may begin with each other, and go on with lower ones."""
    rules, lower = [], ["a", "b", "c"]
    for layer in (["X", "Y", "Z"], ["S", "T"]):
        symbols = st.sampled_from(lower)
        for left in layer:
            rules.append((left, draw(st.lists(symbols, min_size=1, max_size=2))))
            for first in draw(st.lists(st.sampled_from(lower + layer * 2), max_size=2)):
                rules.append((left, [first, *draw(st.lists(symbols, max_size=1))]))
        lower = lower + layer
    return rules


def text_of(rules):
    return "".join(f"{left} : {' '.join(right)}\n" for left, right in rules)


def language(rules):
    """The strings of up to LONGEST letters, by applying the rules until nothing is new."""
    strings = defaultdict(set, {letter: {letter} for letter in "abc"})
    while True:
        before = sum(map(len, strings.values()))
        for left, right in rules:
            made = {""}
            for symbol in right:
                made = {x + y for x in made for y in strings[symbol] if len(x + y) <= LONGEST}
            strings[left] |= made
        if sum(map(len, strings.values())) == before:
            return strings["S"]


def all_strings():
    return ["".join(s) for n in range(1, LONGEST + 1) for s in itertools.product("abc", repeat=n)]


def strings_as_julius_loads(path):
    arcs, accepting = {}, set()
    for line in path.read_text("utf-8").splitlines():
        state, category, target, flags, _ = map(int, line.split())
        if flags & 1:
            accepting.add(state)
        if category > 0 or target > 0:
            arcs[state, "abc"[category]] = target

    def accepts(string):
        state = 0
        for letter in string:
            state = arcs.get((state, letter))
        return state in accepting

    return set(filter(accepts, all_strings()))


def distinguishable_states(dfa):
    labels = [state in dfa.accepting for state in range(len(dfa.arcs))]
    while True:
        rows = [
            (old, *((c, labels[t]) for c, t in sorted(arcs.items())))
            for old, arcs in zip(labels, dfa.arcs, strict=True)
        ]
        if len(set(rows)) == len(set(labels)):
            return len(set(rows))
        number = {}
        labels = [number.setdefault(row, len(number)) for row in rows]


@given(rule_sets())
@settings(max_examples=150)
def test_the_automata_are_minimal_and_have_the_language_of_the_rules(tmp_path, rules):
    grammar = read_grammar(write(tmp_path, text_of(rules)))
    dfa = compile_grammar(grammar, tmp_path / "g")
    expected = language(rules)
    assert {string[::-1] for string in strings_as_julius_loads(tmp_path / "g.dfa")} == expected
    assert strings_as_julius_loads(tmp_path / "g.dfa.forward") == expected
    assert distinguishable_states(dfa) == len(dfa.arcs)
    verdicts = accept_sentences(grammar, map(list, all_strings()))
    assert {v.sentence.replace(" ", "") for v in verdicts if v.accepted} == expected


def pocketsphinx_automaton(path):
    pocketsphinx = pytest.importorskip("pocketsphinx")
    pocketsphinx.set_loglevel("FATAL")
    path.with_suffix(".gram").write_text(grammar_to_jsgf(read_grammar(path)), encoding="utf-8")
    jsgf = pocketsphinx.Jsgf(str(path.with_suffix(".gram")))
    return jsgf.build_fsg(jsgf.get_rule("julian.S"), pocketsphinx.LogMath(), 1.0)


@given(rule_sets())
@settings(max_examples=60)
def test_pocketsphinx_reads_the_same_language_from_jsgf(tmp_path, rules):
    fsg = pocketsphinx_automaton(write(tmp_path, text_of(rules)))
    assert {string for string in all_strings() if fsg.accept(" ".join(string))} == language(rules)


def test_jsgf_leaves_out_silence_and_survives_reserved_names(tmp_path):
    rules = TEA_RULES.replace("ITEM", "NULL")
    fsg = pocketsphinx_automaton(write(tmp_path, rules, TEA_WORDS + "a;<b> e\n% X\nx e\n"))
    assert fsg.accept("緑茶 二つ と 麦茶")
    assert not fsg.accept("緑茶 と")
    assert not fsg.accept("緑茶 a")


def test_an_arc_of_category_0_never_enters_state_0(tmp_path):
    grammar = read_grammar(write(tmp_path, "S : S a\nS : b\n"))
    assert compile_grammar(grammar, tmp_path / "g").arcs[0][0] == 0
    assert strings_as_julius_loads(tmp_path / "g.dfa") == {"a" * n + "b" for n in range(LONGEST)}


def test_words_past_the_last_used_category_are_left_out(tmp_path):
    compile_grammar(read_grammar(write(tmp_path, "S : b\n")), tmp_path / "g")
    assert (tmp_path / "g.dict").read_text("utf-8") == "0\t[a]\tah\n1\t[b]\tb iy\n"
    assert (tmp_path / "g.term").read_text("utf-8") == "0\ta\n1\tb\n2\tc\n"


def test_files_as_people_type_them(tmp_path):
    clean = read_grammar(write(tmp_path, TEA_RULES, TEA_WORDS))
    rules = "\ufeff" + TEA_RULES.replace(" : ", "\t:").replace("\n", "  # 説明\r\n\r\n")
    words = TEA_WORDS.replace("% ", "%").replace("緑茶 ", "緑茶\u3000").replace("\n", "\t\r").rstrip()
    typed = read_grammar(write(tmp_path, rules, words).with_suffix(""))
    assert typed.categories == clean.categories
    assert backward_automaton(typed) == backward_automaton(clean)


@pytest.mark.parametrize(
    ("rules", "words", "message"),
    [
        ("S : a\nS : a S\n", LETTERS, r"g.grammar:2: in 'S : a S', S recurs"),
        ("S : a X\nX : b\nX : b X c\n", LETTERS, r"g.grammar:3: in 'X : b X c', X recurs"),
        ("S : X\nX : a\nX : Y\nY : b X\n", LETTERS, r"g.grammar:4: in 'Y : b X', X recurs"),
        ("S : a X\nX : X b\n", LETTERS, r"g.grammar:2: .* never ends"),
        ("S : a d\n", LETTERS, r"g.grammar:1: in 'S : a d', d is undefined"),
        ("S : a\na : b\n", LETTERS, r"g.grammar:2: .* a is also a category"),
        ("S : a | b\n", LETTERS, r"g.grammar:1: .* one alternative a line"),
        ("S :\n", LETTERS, r"g.grammar:1: .* not a rule"),
        ("# nothing\n", LETTERS, r"no rules"),
        ("S : a\n", "% a\n% b\nb b\n", r"g.voca:1: the category a is empty"),
        ("S : a\n", "% a\na\n", r"g.voca:2: 'a' has no phones"),
        ("S : a\n", "a ah\n", r"g.voca:1: 'a' is in no category"),
        ("S : a\n", LETTERS + "% a\nx y\n", r"g.voca:7: the category a is also at .*g.voca:1"),
        ("S : p a\n", LETTERS + "% p\n, sp\n", r"the pause p can begin or end"),
        ("S : a p\n", LETTERS + "% p\n, sp\n", r"the pause p can begin or end"),
        ("S : a p p a\n", LETTERS + "% p\n, sp\n", r"the pause p can follow another"),
    ],
)
def test_faults_are_named(tmp_path, rules, words, message):
    with pytest.raises(FormatError, match=message):
        compile_grammar(read_grammar(write(tmp_path, rules, words)), tmp_path / "g")
    assert not (tmp_path / "g.dfa").exists()


def test_a_grammar_that_explodes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(automaton, "MAX_STATES", 1000)
    rules = "S : D60\nD0 : a\n" + "".join(f"D{n + 1} : D{n} D{n}\n" for n in range(60))
    with pytest.raises(LmtoolsError, match=r"g.grammar:12: D10 expands past the limit of 1,000 states"):
        backward_automaton(read_grammar(write(tmp_path, rules)))


def test_nesting_alone_does_not_explode(tmp_path):
    rules = "S : D100\nD0 : c\n" + "".join(f"D{n + 1} : {x} D{n}\n" for n in range(100) for x in "ab")
    rules += "".join(f"A{n} : A{n + 1}\n" for n in range(3000)) + "A3000 : D1\nS : A0\n"
    assert len(backward_automaton(read_grammar(write(tmp_path, rules))).arcs) == 102


def test_a_forward_automaton_past_the_limit_leaves_no_outdated_file(tmp_path, monkeypatch):
    monkeypatch.setattr(automaton, "MAX_STATES", 100)
    (tmp_path / "g.dfa.forward").write_text("outdated", "utf-8")
    rules = "S : L a X X X X X X X X\nL : L X\nL : X\nX : a\nX : b\n"
    compile_grammar(read_grammar(write(tmp_path, rules)), tmp_path / "g")
    assert (tmp_path / "g.dfa").exists()
    assert not (tmp_path / "g.dfa.forward").exists()


def test_samples_take_each_way_on_equally_often(tmp_path):
    grammar = read_grammar(write(tmp_path, TEA_RULES, TEA_WORDS))
    sentences = list(sample_grammar(grammar, 6000, seed=1))
    assert all(verdict.accepted for verdict in accept_sentences(grammar, sentences))
    assert Counter(sentences)["緑茶"] / 6000 == pytest.approx(1 / 2 / 3, abs=0.015)
    assert Counter(sentences)["麦茶 二つ"] / 6000 == pytest.approx(1 / 2 / 3 / 2, abs=0.015)
    assert sentences[:20] == list(sample_grammar(grammar, 20, seed=1))


def test_compile_command_keeps_the_encoding(cli, tmp_path):
    path = write(tmp_path, TEA_RULES, TEA_WORDS, "shift_jis")
    assert "--encoding" in cli("grammar", "compile", path).err
    assert cli("grammar", "compile", path, "--encoding", "shift_jis", "-o", tmp_path / "tea").status == 0
    assert "4\t[緑茶]\try o k u ch a\n" in (tmp_path / "tea.dict").read_text("shift_jis")
    assert (
        cli("grammar", "compile", path, "--encoding", "shift_jis", "--output-encoding", "utf-8").status == 0
    )
    assert "[緑茶]" in path.with_suffix(".dict").read_text("utf-8")
    assert cli("grammar", "accept", path, "--grammar-encoding", "shift_jis", stdin="緑茶").status == 0
    assert cli("grammar", "accept", path, "--encoding", "shift_jis", stdin="緑茶".encode("cp932")).status == 0


def test_a_utf_16_grammar_gives_a_dictionary_that_julius_can_read(cli, tmp_path):
    path = write(tmp_path, TEA_RULES, TEA_WORDS, "utf-16")
    assert cli("grammar", "compile", path, "--encoding", "utf-16").status == 0
    assert "[緑茶]" in path.with_suffix(".dict").read_text("utf-8")


def test_accept_command_says_where_a_sentence_fails(cli, tmp_path):
    path = write(tmp_path, TEA_RULES, TEA_WORDS)
    good = cli("grammar", "sample", path).out + "<s> 緑茶 、 と 麦茶 </s>\n"
    assert cli("grammar", "accept", path, stdin=good).status == 0
    result = cli("grammar", "accept", path, stdin="緑茶\u3000二つ\n紅茶\n緑茶 麦茶\n緑茶 と\n")
    assert result.status == 1
    assert result.out.splitlines() == [
        "accepted\t緑茶 二つ",
        "rejected\t紅茶\t紅茶 is not in the vocabulary",
        "rejected\t緑茶 麦茶\t麦茶 cannot follow 緑茶 here",
        "rejected\t緑茶 と\tthe sentence is unfinished",
    ]
