import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.japanese.readings import readings_of

JULIUS = lmtools.Segmenter(format="julius")


def fields(text, segmenter=JULIUS):
    return [token.rsplit("+", 2) for token in segmenter.tokenize(text)]


@pytest.mark.parametrize(
    "case",
    """私=ワタシ 日本=ニホン 明日=アシタ お母さん=オカーサン お兄さん=オニーサン 今何時=イマナンジ
    4月1日=シガツツイタチ 20日=ハツカ 14日=ジューヨッカ 10日間の旅=トーカカンノタビ 1泊2日=イッパクフツカ
    1人=ヒトリ 4人=ヨニン 2つ=フタツ 1本=イッポン 3本=サンボン 6匹=ロッピキ 3〜5人=サンカラゴニン
    4時10分=ヨジジュップン 9時=クジ 10:30に=ジュージサンジュップンニ 1984年=センキューヒャクハチジューヨネン
    1,000円=センエン 2,500人=ニセンゴヒャクニン 3.14=サンテンイチヨン 50%=ゴジュッパーセント $5=ゴドル
    5km=ゴキロメートル 30℃=サンジュード Linux=リナックス""".split(),  # noqa: SIM905
)
def test_a_phrase_is_read_as_people_say_it(case):
    text, expected = case.split("=")
    assert "".join(reading for _, reading, _ in fields(text)) == expected


def test_words_with_a_space_between_them_stay_apart():
    assert [token[:2] for token in fields("New York 10 20")] == [
        ["New", "ニュー"], ["York", "ヨーク"], ["10", "ジュー"], ["20", "ニジュー"],
    ]  # fmt: skip


@given(
    st.lists(st.sampled_from([*"0124,.:%$〜+ 日月人本間つ私母おのa°C一十齉", "km", "<unk>", "日間", "000"]))
)
def test_reading_loses_no_text(parts):
    text = "".join(parts)
    assert "".join(token[0] for token in fields(text)) == text.replace(" ", "")


@pytest.mark.parametrize(
    ("word", "pos", "given", "expected"),
    [
        ("私", "代名詞", "ワタクシ", ["ワタクシ", "ワタシ"]),
        ("日本", "", "", ["ニホン", "ニッポン"]),
        ("明日", "", "", ["アシタ", "アス"]),
        ("は", "", "", ["ワ"]),
        ("1", "", "", ["イチ", "イッ", "ヒト", "ツイ"]),
        ("7", "名詞", "ナナ", ["ナナ", "シチ"]),
        ("本", "", "", ["ホン", "ボン", "ポン"]),
        ("日", "", "", ["ヒ", "ニチ", "カ", "タチ"]),
        ("GNOME", "", "", ["ジーエヌオーエムイー", "ノーム"]),
    ],
)
def test_the_usual_readings_are_listed_likeliest_first(word, pos, given, expected):
    [(kana, guessed)] = readings_of([(word, pos, given)])
    assert kana[0] == expected[0] and set(expected) <= set(kana) and not guessed


def test_a_reading_that_no_dictionary_has_is_marked():
    found = readings_of([(word, "", "") for word in ("kubernetes", "齉", "Linux", "、", "<unk>")])
    assert [(bool(kana), guessed) for kana, guessed in found] == [
        (True, True), (True, True), (True, False), (False, False), (False, False),
    ]  # fmt: skip


def test_a_model_that_records_no_readings_keeps_those_of_mecab():
    record = {key: value for key, value in JULIUS.record().items() if key != "readings"}
    assert [token[1] for token in fields("私は1本", lmtools.Segmenter.from_record(record))][:3] == [
        "ワタクシ",
        "ワ",
        "イチ",
    ]


def test_train_takes_a_format(cli, tmp_path):
    cli("train", "--lang", "ja", "--format", "julius", "-o", tmp_path / "m.arpa", stdin="私は3本買う。\n")
    model = lmtools.load(tmp_path / "m.arpa")
    assert "本+ボン+接尾辞" in model and lmtools.ppl(model, ["私は3本買う。"]).oovs == 0


def test_processes_give_the_same_readings_in_order(monkeypatch):
    words = [(word, "", "") for word in ("東京", "3", "本", "Linux", "、", "行った", "齉")]
    alone = readings_of(words)
    monkeypatch.setattr("lmtools.segmenting.japanese.readings._LEAST_WORDS_PER_PROCESS", 2)
    with using_jobs(2):
        assert readings_of(words) == alone
