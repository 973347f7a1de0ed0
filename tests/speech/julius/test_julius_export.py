"""Exported folders, read by the rules of Julius 4.6's loaders."""

import re
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest

import lmtools
from lmtools.errors import FormatError, UsageError
from lmtools.speech.julius.directions import TokenRule
from lmtools.speech.julius.export import export_julius
from lmtools.speech.julius.words import read_readings

TEXT = [
    f"{filler}{who}は{when}「{drink}」を{verb}。"
    for filler, who in [("", "私"), ("あのー、", "先生"), ("", "母")]
    for when in ["今日", "毎朝", "東京で"][: len(who) + 1]
    for drink in ["緑茶", "コーヒー", "水"]
    for verb in ["飲みます", "買いました", "飲みたいです"][: len(drink)]
] + ["5※です。", "5※です。", "「」", "猫が寝る。"]
PHONES = "a i u e o a: i: u: e: o: N q b by ch d f g gy h hy j k ky m my n ny p py r ry s sh t ts w y z"
OPPOSITE = {"<s>": "</s>", "</s>": "<s>"}
DICTIONARY_LINE = re.compile(r"(\S+)(?:\t@(\S+)\t\S+)?\t(\[\S*\]|\{\S*\})\t(.+)")


def load_arpa(path, encoding):
    """For each order, each n-gram's log probability and back-off weight."""
    data = path.read_bytes()
    assert max(map(len, data.splitlines())) < 799
    head, *sections = re.split(r"\n\\\d+-grams:\n", data.decode(encoding).removesuffix("\n\\end\\\n"))
    orders = []
    for section, count in zip(sections, re.findall(r"^ngram \d+=(\d+)$", head, re.M), strict=True):
        rows = [[*line.split("\t"), 0] for line in section.splitlines()]
        orders.append({tuple(row[1].split(" ")): (float(row[0]), float(row[2])) for row in rows})
        assert len(orders[-1]) == len(rows) == int(count) > 0
    ids = {word: number for number, (word,) in enumerate(orders[0])}
    for order, ngrams in enumerate(orders[1:], 2):
        assert list(ngrams) == sorted(ngrams, key=lambda ngram: [ids[word] for word in ngram])
        assert all(ngram[:-1] in orders[order - 2] for ngram in ngrams)
        contexts = {ngram[:-1] for ngram in ngrams}
        assert order == 2 or all(row[1] == 0 for h, row in orders[order - 2].items() if h not in contexts)
    return orders


def load(folder, encoding="utf-8"):
    """The two models and the dictionary's lines, if Julius would take them without a complaint."""
    files = dict(re.findall(r"^(-\w+) (.+)", (folder / "julius.jconf").read_text("utf-8"), re.M))
    forward, backward = (load_arpa(folder / files[flag], encoding) for flag in ("-nlr", "-nrl"))
    assert len(forward) == 2
    assert backward[0]["<s>",][0] == -99  # Exactly this makes Julius swap the backward model's markers.
    assert forward[0].keys() == backward[0].keys()
    assert forward[1].keys() == {(OPPOSITE.get(b, b), OPPOSITE.get(a, a)) for a, b in backward[1]}
    # The first pass backs off with the forward weights to the backward unigrams.
    words = [word for (word,) in forward[0] if word != "<s>"]
    for context in set(words) - {"</s>"} | {"<s>"}:
        weight = forward[0][context,][1]
        row = [forward[1].get((context, word), [weight + backward[0][word,][0]])[0] for word in words]
        assert sum(10**log10_prob for log10_prob in row) == pytest.approx(1, abs=1e-4)
    lines = (folder / files["-v"]).read_text(encoding).splitlines()
    entries = [DICTIONARY_LINE.fullmatch(line).groups() for line in lines]
    assert entries[:2] == [("<s>", None, "[]", "silB"), ("</s>", None, "[]", "silE")]
    assert max(len(line.encode(encoding)) for line in lines) < 1023
    for name, _, _, phones in entries:
        assert (name,) in forward[0]
        assert set(phones.split()) <= {*PHONES.split(), "silB", "silE", "sp"}
    return forward, backward, entries


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep": 0.3},
        {"keep": 0.1, "min_order": 3},
        {"vocab_size": 8},
        {"order": 2, "cutoffs": [0]},
        {"order": 5, "cutoffs": [0, 1], "smoothing": "kneser-ney", "keep": 0.5},
        {"smoothing": "good-turing"},
    ],
    ids=str,
)
def test_julius_would_load_it(tmp_path, options):
    export = export_julius(TEXT, tmp_path, **options)
    forward, backward, entries = load(tmp_path)
    assert [len(ngrams) for ngrams in backward] == export.backward.counts
    said = {name for name, *_ in entries}
    assert {word for (word,) in forward[0]} - said == set(export.no_reading)


def test_the_models_are_those_of_train_without_the_brackets(tmp_path):
    export_julius(TEXT, tmp_path)
    forward, backward, _ = load(tmp_path)
    sentences = [
        [t for t in line.split() if t[0] not in "「」"] for line in lmtools.segment(TEXT, format="julius")
    ]
    counts = Counter(pair for s in sentences if s for pair in zip(["<s>", *s], [*s, "</s>"], strict=True))
    assert forward[1].keys() == {pair for pair, count in counts.items() if count > 1}
    after = [count for (first, _), count in counts.items() if first == "<s>"]
    expected = counts["<s>", "私+ワタシ+代名詞"] / (sum(after) + len(after))
    assert 10 ** forward[1]["<s>", "私+ワタシ+代名詞"][0] == pytest.approx(expected, rel=1e-4)
    lmtools.train(sentences, cutoffs=[1, 1], reverse=True).save(tmp_path / "trained.arpa")
    assert backward == load_arpa(tmp_path / "trained.arpa", "utf-8")


def test_the_dictionary_has_sounds_pauses_and_transparent_fillers(tmp_path):
    export_julius(TEXT, tmp_path)
    said = {output: phones for _, _, output, phones in load(tmp_path)[2]}
    assert said["[は]"] == "w a"
    assert said["[東京]"] == "t o: ky o:"
    assert said["[、]"] == said["[。]"] == "sp"
    assert said["{あのー}"] == "a n o:"
    assert said["{えーと}"] == "e: t o"
    export_julius(TEXT, tmp_path, transparent=[])
    assert not any(output.startswith("{") for _, _, output, _ in load(tmp_path)[2])


def test_words_with_no_reading_are_listed_and_can_be_given_one(tmp_path):
    export_julius(TEXT, tmp_path)
    assert (tmp_path / "no-reading.txt").read_text("utf-8") == "※++補助記号\n"
    readings = tmp_path / "readings.txt"
    readings.write_text("※++補助記号\tパーセント\r\n\r\n私\u3000わたし あたし\r\n猫\r\n", "utf-8-sig")
    assert export_julius(TEXT, tmp_path, readings=readings).no_reading == []
    said = [(output, phones) for _, _, output, phones in load(tmp_path)[2]]
    assert ("[※]", "p a: s e N t o") in said
    assert [phones for output, phones in said if output == "[私]"] == ["w a t a sh i", "a t a sh i"]
    readings.write_text("私 watashi\n", "utf-8")
    with pytest.raises(FormatError, match=r"readings.txt:1: 'watashi' is not a pronunciation"):
        export_julius(TEXT, tmp_path, readings=readings)


@pytest.mark.parametrize(
    "text",
    [
        "私,わたし,あたし\n1,000,せん,",
        '"私";"わたし";"あたし"\n"1,000";"せん";""',
        "私 わたし、あたし\n1,000, せん",
    ],
)
def test_readings_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "r.csv").write_text(text, "shift_jis")
    readings = read_readings(tmp_path / "r.csv", "shift_jis")
    spelt = {word: list(map("".join, ways)) for word, ways in readings.items()}
    assert spelt == {"私": ["watashi", "atashi"], "1,000": ["seN"]}


def test_readings_that_change_nothing_are_reported(tmp_path, caplog):
    readings = tmp_path / "readings.txt"
    readings.write_text("私 あたし\n鯨 くじら\n", "utf-8")
    export_julius(TEXT, tmp_path, readings=readings)
    assert "left out: 鯨;" in caplog.text
    readings.write_text("私\n", "utf-8")
    with pytest.raises(FormatError, match="no pronunciations"):
        export_julius(TEXT, tmp_path, readings=readings)


def class_probabilities(entries):
    classes = defaultdict(dict)
    unknown = sum(entry[0] == "<unk>" for entry in entries)  # Julius divides that entry among its words.
    for name, log10_prob, output, _ in entries:
        classes[name][output] = 10 ** float(log10_prob or 0) / (unknown if name == "<unk>" else 1)
    return classes


def test_tags_put_in_class_probabilities_in_the_dictionary(tmp_path):
    export_julius(TEXT, tmp_path, classes="tags", keep=0.8)
    forward, _, entries = load(tmp_path)
    assert ("名詞", "助詞") in forward[1]
    tokens = [token.split("+") for line in lmtools.segment(TEXT, format="julius") for token in line.split()]
    verbs = Counter(f"[{word}]" for word, _, pos in tokens if pos == "動詞")
    expected = {verb: count / verbs.total() for verb, count in verbs.items()}
    assert class_probabilities(entries)["動詞"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("vocab_size", [10, 1000])
def test_learnt_classes_serve_both_directions(cli, tmp_path, vocab_size):
    flags = ["--classes", 6, "--vocab-size", vocab_size, "--cutoffs", 0]
    assert cli("export", "julius", "-o", tmp_path, *flags, stdin="\n".join(TEXT)).status == 0
    forward, _, entries = load(tmp_path)
    assert len(forward[0]) <= 6 + 3
    classes = class_probabilities(entries)
    assert all(sum(members.values()) < 1.0001 for members in classes.values())
    assert any("{えーと}" in members for members in classes.values())


def test_listed_classes_take_unseen_members_and_phrases(tmp_path):
    listed = tmp_path / "drinks.tsv"
    listed.write_text("<飲物>\t緑茶\t2\n<飲物>\t冷たい牛乳\t1\n<飲物>\tコーヒー ※\t1\n", "shift_jis")
    export = export_julius(TEXT, tmp_path, classes=listed, encoding="shift_jis", output_encoding="utf-8")
    forward, _, entries = load(tmp_path)
    assert ("<飲物>", "を+オ+助詞") in forward[1]
    assert class_probabilities(entries)["<飲物>"] == pytest.approx(
        {"[緑茶]": 0.5, "[冷たい牛乳]": 0.25}, rel=1e-4
    )
    assert ("[冷たい牛乳]", "ts u m e t a i gy u: ny u:") in [entry[2:] for entry in entries]
    assert "コーヒー※" in export.no_reading


@pytest.mark.parametrize("encoding", ["euc-jp", "shift_jis"])
def test_older_encodings_hold_the_same_models(cli, tmp_path, encoding):
    text = "\n".join([*TEXT, "🍵", "ア" * 900 + "+ア+名詞"])
    result = cli("export", "julius", "-o", tmp_path / "old", "--output-encoding", encoding, stdin=text)
    assert result.status == 0
    assert re.search("counted as <unk>.*🍵", result.err)
    export_julius([*TEXT, "<unk>", "<unk>"], tmp_path / "new")
    assert load(tmp_path / "old", encoding) == load(tmp_path / "new")


def test_shift_jis_holds_the_wave_dash():
    assert TokenRule(3, "shift_jis").allows("ね〜+ネー+助詞")


def test_an_older_text_gives_files_in_its_encoding_and_a_list_that_reads_back(cli, tmp_path):
    text, command = "\n".join(TEXT).encode("euc-jp"), ["export", "julius", "-o", tmp_path]
    assert "--encoding" in cli(*command, stdin=text).err
    assert cli(*command, "--encoding", "euc-jp", stdin=text).status == 0
    readings = tmp_path / "readings.txt"
    readings.write_bytes((tmp_path / "no-reading.txt").read_bytes().strip() + " ぱー".encode())
    assert cli(*command, "--encoding", "euc-jp", "--readings", readings, stdin=text).status == 0
    assert ("[※]", "p a:") in [entry[2:] for entry in load(tmp_path, "euc-jp")[2]]


def test_transparent_words_come_from_a_list_of_words_or_tokens(cli, tmp_path):
    (tmp_path / "fillers.txt").write_text("あのー+アノー+感動詞\r\n\r\n ﾏｰ\u3000\r\n", "utf-16")
    flags = ["-o", tmp_path, "--transparent", tmp_path / "fillers.txt"]
    assert cli("export", "julius", *flags, stdin="\n".join(TEXT)).status == 0
    assert {output for _, _, output, _ in load(tmp_path)[2] if output[0] == "{"} == {"{あのー}", "{マー}"}


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        (["猫が寝る。"], {}, FormatError, "--cutoffs 0"),
        (["「」"], {}, FormatError, "no words"),
        (TEXT, {"order": 1}, UsageError, "--order"),
        (TEXT, {"keep": 10}, UsageError, "--keep"),
        (TEXT, {"vocab_size": 0}, UsageError, "--vocab-size"),
        (TEXT, {"output_encoding": "utf-16"}, UsageError, "--output-encoding"),
        (TEXT, {"classes": 0}, UsageError, "--classes"),
        (
            TEXT,
            {"classes": {"茶": ["緑茶", "🍵"]}, "output_encoding": "euc-jp"},
            FormatError,
            "not in euc-jp.*🍵",
        ),
        (TEXT, {"transparent": ["um"]}, FormatError, "not in kana"),
    ],
)
def test_a_refusal_leaves_no_folder(tmp_path, text, options, error, message):
    with pytest.raises(error, match=message):
        export_julius(text, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_another_language_is_refused(tmp_path):
    with pytest.raises(FormatError, match="does not look Japanese"):
        export_julius(["The kettle is on."], tmp_path / "out")


def lines_by_output(folder):
    said = defaultdict(list)
    for _, _, output, phones in load(folder)[2]:
        said[output].append(phones)
    return said


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("m.arpa", {"lang": "ja"}),
        ("m.lmb", {"lang": {"lang": "ja", "format": "julius"}, "reverse": True, "smoothing": "kneser-ney"}),
        ("m.bingram", {"lang": {"lang": "ja", "format": "pos"}, "reverse": True, "order": 2}),
        ("m.trie", {"lang": "ja", "smoothing": "kneser-ney", "order": 5, "unk": "[unk]"}),
        ("m.lm.bin", {"lang": "ja", "cutoffs": [0, 1]}),
        ("m.arpa.gz", {"lang": "ja", "classes": 5}),
        ("m.lmb", {"lang": {"lang": "ja", "format": "pos"}, "classes": "tags", "unk": "<UNK>"}),
    ],
)
def test_any_model_from_a_pipe(cli, tmp_path, name, settings):
    model, folder = lmtools.train(TEXT, **settings), tmp_path / "out"
    model.save(tmp_path / name)
    assert cli("export", "julius", "-", "-o", folder, stdin=(tmp_path / name).read_bytes()).status == 0
    said = lines_by_output(folder)
    assert "w a t a sh i" in said["[私]"] and "w a" in said["[は]"] and said["[。]"] == ["sp"]
    assert said["{えーと}"] == ["e: t o"]
    assert "「" not in (folder / "no-reading.txt").read_text("utf-8")
    given = lmtools.Model(model.table)
    for backward in map(lmtools.load, [folder / "backward.arpa", folder / "lm.bingram"]):
        assert backward.is_backward
        for sentence in map(str.split, given.sample(20)):
            assert backward.score(sentence) == pytest.approx(given.score(sentence), abs=0.02)


@pytest.mark.skipif(not shutil.which("mkbingram"), reason="Julius is not installed")
@pytest.mark.parametrize("encoding", ["utf-8", "euc-jp"])
def test_mkbingram_has_no_warning_and_makes_the_same_bingram(tmp_path, encoding):
    model = lmtools.prune(lmtools.train(TEXT, lang="ja", smoothing="kneser-ney", order=4), keep=0.6)
    export_julius(model, tmp_path, output_encoding=encoding)
    command = ["mkbingram", "-nlr", "forward.arpa", "-nrl", "backward.arpa", "theirs.bingram"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert b"warning" not in (done.stdout + done.stderr).lower()
    # A Julius with 32-bit word ids widens ours as it copies the file.
    subprocess.run(
        ["mkbingram", "-d", "lm.bingram", "ours.bingram"], cwd=tmp_path, capture_output=True, check=True
    )
    assert (tmp_path / "ours.bingram").read_bytes()[512:] == (tmp_path / "theirs.bingram").read_bytes()[512:]
    assert lmtools.load(tmp_path / "lm.bingram").vocabulary.words == model.vocabulary.words


def test_a_model_can_be_cut_down_but_not_trained(tmp_path):
    model = lmtools.train([*TEXT, "🍵"], lang="ja", order=4)
    export = export_julius(model, tmp_path, vocab_size=12, order=3, keep=0.5, min_order=3)
    assert (export.backward.order, len(export.backward.vocabulary)) == (3, 12 + 3)
    load(tmp_path)
    assert "🍵" not in export_julius(model, tmp_path, output_encoding="euc-jp").backward
    with pytest.raises(UsageError, match="--smoothing is for text"):
        export_julius(model, tmp_path, smoothing="linear")
    with pytest.raises(FormatError, match="needs 2-grams"):
        export_julius(lmtools.train(TEXT, lang="ja", order=1), tmp_path)


def test_a_model_s_own_dictionary_is_extended_in_its_own_phones(tmp_path):
    own = [
        "<s>\t[]\tsp_S",
        "</s> [。] sp_S",
        "私+代名詞 @-0.5 アタシ [私] a_B t_I a_I sh_I i_E",
        "鯨+名詞 k_B u_E",
    ]
    (tmp_path / "own.htkdic").write_text("\r\n".join([*own, "DICEND", "notes"]), "utf-8-sig")
    model = lmtools.train(TEXT, lang={"lang": "ja", "format": "pos"})
    export_julius(model, tmp_path / "out", lexicon=tmp_path / "own.htkdic")
    lines = [line.split() for line in (tmp_path / "out/words.dict").read_text("utf-8").splitlines()]
    assert lines[:2] == [own[0].split(), own[1].split()] and own[3].split() in lines
    assert [line[1:] for line in lines if line[0] == "私+代名詞"] == [["@-0.500000", *own[2].split()[2:]]]
    assert ["猫+名詞", "[猫]", "n_B", "e_I", "k_I", "o_E"] in lines and ["を+助詞", "[を]", "o_S"] in lines
    (tmp_path / "own.htkdic").write_text("私 わたし\n", "utf-8")
    with pytest.raises(FormatError, match=r"own.htkdic:1: .*--readings"):
        export_julius(model, tmp_path / "out", lexicon=tmp_path / "own.htkdic")


def test_another_language_needs_only_its_dictionary(tmp_path):
    model = lmtools.train(["hot tea", "green tea"])
    with pytest.raises(FormatError, match="--lexicon"):
        export_julius(model, tmp_path / "out")
    (tmp_path / "en.dict").write_text("<s> [] sil\n</s> [] sil\nhot [hot] hh aa t\ntea [tea] t iy\n", "utf-8")
    assert export_julius(model, tmp_path / "out", lexicon=tmp_path / "en.dict").no_reading == ["green"]


def test_guessed_readings_are_listed_and_the_lists_are_safe_in_a_spreadsheet(tmp_path):
    model = lmtools.train([["猫", "が", "zorblax", "を", "=※", '"※']], lang="none")
    assert list(export_julius(model, tmp_path / "out").guessed) == ["zorblax"]
    listed = (tmp_path / "out/no-reading.txt").read_text("utf-8").splitlines()
    assert sorted(listed) == ['"""※"', "'=※"]
    guessed = (tmp_path / "out/guessed-readings.txt").read_text("utf-8")
    (tmp_path / "r.txt").write_text(guessed + "".join(f"{word}\tこめ\n" for word in listed), "utf-8")
    export = export_julius(model, tmp_path / "out", readings=tmp_path / "r.txt")
    assert not export.no_reading and not export.guessed


def test_what_the_user_wrote_in_the_folder_is_not_lost(tmp_path):
    export_julius(TEXT, tmp_path)
    (tmp_path / "julius.jconf").write_text("-d lm.bingram\n-b 4000\n", "utf-8")
    export_julius(TEXT, tmp_path, order=2)
    assert (tmp_path / "julius.jconf").read_text("utf-8") == "-d lm.bingram\n-b 4000\n"
    assert lmtools.load(tmp_path / "lm.bingram").order == 2
    (tmp_path / "no-reading.txt").write_text("※++補助記号 こめ\n", "utf-8")
    with pytest.raises(UsageError, match="would be lost"):
        export_julius(TEXT, tmp_path)


def test_alternative_readings_give_way_to_the_limit_of_lines(tmp_path, monkeypatch):
    model = lmtools.train(TEXT, lang="ja")
    export_julius(model, tmp_path)
    full = lines_by_output(tmp_path)
    monkeypatch.setattr("lmtools.speech.julius.dictionary.MAX_LINES", sum(map(len, full.values())) - 3)
    export_julius(model, tmp_path)
    short = lines_by_output(tmp_path)
    assert sum(map(len, full.values())) - sum(map(len, short.values())) == 3
    assert all(short[output][0] == phones[0] for output, phones in full.items())
