import os
import shlex
import shutil
import subprocess
import sys

import fugashi
import pytest
import unidic_lite

from lmtools.errors import FormatError, LmtoolsError
from lmtools.segmenting.japanese.pronouncing import guess_pronunciation
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.segmenting import segment

SENTENCES = [
    "昨日の夜から頭が痛くて、よく眠れませんでした。",
    "バスがパンを運ぶとは思わなかった。",
    "東京へは新幹線で行きます",
    "ズンドコベロンチョという言葉を彼は知らない。",
]

link = os.symlink if os.name == "posix" else shutil.copy  # On Windows, making a link takes a privilege.


def segmented(*lines, **options):
    return list(segment(lines, lang="ja", **options))


@pytest.fixture(scope="module")
def user_dictionary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my words, compiled")
    features = "名詞,固有名詞,一般,*,*,*,{0},{1},{1},{0},{1},{0},固,*,*,*,*"
    words = {"New York": "ニューヨーク", "東京特許許可局": "トーキョートッキョキョカキョク"}
    rows = [f"{word},4786,4786,-5000,{features.format(sound, word)}\n" for word, sound in words.items()]
    (folder / "words.csv").write_text("".join(rows), encoding="utf-8")
    # MeCab's compiler prints, and may exit, so it gets a process of its own.
    build = "from fugashi.cli import build_dict; build_dict()"
    # fugashi splits the arguments again, as a Unix shell would, so backslashes need quotes.
    arguments = ["-d", shlex.quote(unidic_lite.DICDIR), "-u", "user.dic", "words.csv"]
    subprocess.run([sys.executable, "-c", build, *arguments], cwd=folder, check=True, capture_output=True)
    return (folder / "user.dic").rename(folder / "表 user.dic")


@pytest.mark.parametrize("sentence", SENTENCES)
def test_tokens_agree_with_fugashi_nodes(sentence):
    tagger = fugashi.Tagger(shlex.join(["-d", unidic_lite.DICDIR]))
    nodes = [(node.surface, node.feature.pron, node.feature.pos1) for node in tagger(sentence)]
    assert Segmenter().tokenize(sentence) == [word for word, _, _ in nodes]
    assert Segmenter(format="pos").tokenize(sentence) == [f"{word}+{pos}" for word, _, pos in nodes]
    assert Segmenter(format="julius").tokenize(sentence) == [
        f"{word}+{word if sound is None else sound}+{pos}" for word, sound, pos in nodes
    ]


def test_the_reading_is_the_pronunciation():
    assert segmented("東京へは", format="julius") == ["東京+トーキョー+名詞 へ+エ+助詞 は+ワ+助詞"]


def test_features_do_not_change_with_later_sentences():
    alone = [line for sentence in SENTENCES for line in segmented(sentence, format="julius")]
    assert segmented(*SENTENCES, format="julius") == alone


@pytest.mark.parametrize("format", ["surface", "pos"])
@pytest.mark.parametrize(
    "text", ["x " * 200_000, "a" * 40_000, "ア" * 40_000, "「" * 40_000, "!" * 40_000 + "a"], ids=range(5)
)
def test_long_lines_lose_nothing(text, format):
    (line,) = segmented(text, format=format)
    assert "".join(token.split("+")[0] for token in line.split()) == text.replace(" ", "")


def test_a_long_sentence_is_cut_between_words():
    assert segmented("新幹線に乗り、" * 500) == [" ".join(["新 幹線 に 乗り 、"] * 500)]


def test_no_printable_character_is_lost():
    text = "".join(filter(str.isprintable, map(chr, [*range(0x21, 0x10000), *range(0x1F300, 0x1F700)])))
    assert "".join(Segmenter().tokenize(text)) == "".join(Segmenter(unit="char").tokenize(text))


@pytest.mark.parametrize("space", "\0\u3000\xa0\x85\r\ufeff\t\x0b\x1f\u2028\u200b")
def test_spaces_and_controls_are_dropped(space):
    assert segmented(f"{space}猫{space}が寝る{space}", space) == ["猫 が 寝る"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("ｶﾞｽ ３ 本", "ガス 3 本"),
        ("ガス 3 本", "ガス 3 本"),
        ("バスがパンを", "バス が パン を"),
        ("ハ\u3099スか\u3099ハ\u309aンを", "バス が パン を"),
        ("葛\U000e0100飾の⼈", "葛飾 の 人"),
        ("①と10²……", "① と 10 ² … …"),
        ("朝\uff5e夜", "朝 \u301c 夜"),
    ],
)
def test_normalisation(text, tokens):
    assert segmented(text) == [tokens]


@pytest.mark.parametrize(
    "sentences",
    [
        ["「行くよ。」と言った。", "次だ!"],
        ["本当!?", "うそ。。。", "そうか"],
        ["え!と思った。", "すごい!", "とても速い。"],
        ["「彼は「来る。」と言った。本当だ。」と聞いた。", "次だ。"],
        ["「閉じない。", "次だ。"],
        ["前の行から続く。」", "次だ。"],
        ["雨だ(たぶん。いや、きっと)と思う。"],
        ["円周率は3.14である.", "次に示す."],
        ["example.jp/?q=1を見た。"],
    ],
)
def test_sentences(sentences):
    assert Segmenter().sentences("".join(sentences)) == sentences


def test_full_width_stops_end_sentences():
    assert segmented("「行くよ。」と言った。次だ！いつ？") == [
        "「 行く よ 。 」 と 言っ た 。",
        "次 だ !",
        "いつ ?",
    ]


def test_markers_stay_whole_and_untagged():
    assert segmented("<s>猫が<unk>を見た。</s>") == ["<s> 猫 が <unk> を 見 た 。 </s>"]
    assert segmented("猫<unk>", format="pos") == ["猫+名詞 <unk>"]
    assert segmented("子猫[unk]", unit="char") == ["子 猫 [unk]"]


def test_an_unknown_word_with_no_reading_is_one_token():
    assert segmented("한글", format="julius") == ["한글++補助記号"]


@pytest.mark.parametrize(
    ("word", "sound"),
    [
        ("2024", "ニセンニジューヨン"),
        ("13800", "イチマンサンゼンハッピャク"),
        ("100000010", "イチオクジュー"),
        ("007", "ゼロゼロナナ"),
        ("XQZ", "エックスキューゼット"),
        ("ぴよリン", "ピヨリン"),
        ("彁", ""),
    ],
)
def test_pronunciation_from_spelling(word, sound):
    assert guess_pronunciation(word) == sound


def test_a_user_word_with_a_space_is_one_token(user_dictionary):
    options = {"user_dictionary": user_dictionary}
    once = segmented("New Yorkの東京特許許可局", **options)
    assert once == ["New_York の 東京特許許可局"] == segmented(*once, **options)
    assert segmented("New York", format="julius", **options) == ["New_York+ニューヨーク+名詞"]


def test_a_user_dictionary_is_recorded_and_required(user_dictionary):
    segmenter = Segmenter(user_dictionary=user_dictionary)
    record = segmenter.record()
    assert "user.dic" not in str(record)
    assert Segmenter.from_record(record, user_dictionary=user_dictionary) == segmenter
    with pytest.raises(LmtoolsError, match="--user-dictionary"):
        Segmenter.from_record(record)


def test_a_dictionary_is_known_by_its_content(tmp_path):
    shutil.copytree(unidic_lite.DICDIR, tmp_path / "私の 辞書", copy_function=link)
    moved = Segmenter(dictionary=tmp_path / "私の 辞書")
    assert moved.record() == Segmenter().record()
    assert moved.tokenize(SENTENCES[0]) == Segmenter().tokenize(SENTENCES[0])


def test_wrong_dictionaries_are_explained(tmp_path, user_dictionary):
    with pytest.raises(LmtoolsError, match=r"folder that holds sys\.dic"):
        Segmenter(dictionary=tmp_path)
    with pytest.raises(FormatError, match="fugashi-build-dict"):
        Segmenter(user_dictionary=user_dictionary.with_name("words.csv"))
    (tmp_path / "euc.dic").write_bytes(user_dictionary.read_bytes().replace(b"utf8\0\0", b"euc-jp", 1))
    with pytest.raises(FormatError, match="in euc-jp"):
        Segmenter(user_dictionary=tmp_path / "euc.dic")
    link(f"{unidic_lite.DICDIR}/sys.dic", tmp_path / "sys.dic")
    with pytest.raises(FormatError, match="is a file missing"):
        segmented("猫", dictionary=tmp_path)


def test_an_empty_unidic_package_is_ignored(tmp_path):
    (tmp_path / "unidic.py").write_text(f"DICDIR = {str(tmp_path)!r}", "utf-8")
    command = [sys.executable, "-m", "lmtools", "segment"]  # With -m, the current folder is on the path.
    result = subprocess.run(command, input="猫が寝る".encode(), cwd=tmp_path, capture_output=True)
    assert result.stdout.decode() == "猫 が 寝る\n"


@pytest.mark.parametrize(
    "command", ["ppl m.arpa t.txt", "prune m.arpa --keep 0.5 --tune t.txt", "curve m.arpa t.txt"]
)
def test_commands_that_score_take_the_user_dictionary(cli, tmp_path, monkeypatch, user_dictionary, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.txt").write_text("東京特許許可局へ行く。\n家へ帰る。\n", encoding="utf-8")
    cli("train", "t.txt", "--lang", "ja", "--user-dictionary", user_dictionary, "-o", "m.arpa")
    assert "--user-dictionary" in cli(*command.split()).err
    assert cli(*command.split(), "--user-dictionary", user_dictionary).status == 0
