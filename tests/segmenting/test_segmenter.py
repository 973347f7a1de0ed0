import os
import subprocess
import sys
from itertools import islice, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.runtime.parallel import job_count, ordered_map, using_jobs
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting import blocks as module
from lmtools.segmenting.blocks import segment_blocks
from lmtools.segmenting.segmenter import RECORD_KEYS, Segmenter
from lmtools.segmenting.segmenting import segment
from lmtools.segmenting.unspaced import refuse_unsegmented
from lmtools.text.sources import split_tokens

SEGMENTERS = [
    Segmenter(),
    Segmenter(format="pos"),
    Segmenter(format="julius"),
    Segmenter(unit="char"),
    Segmenter("en"),
    Segmenter("en", "char"),
]
every_segmenter = pytest.mark.parametrize("segmenter", SEGMENTERS, ids=lambda s: s.record()["segmenter"])

RAW = {
    "ja": "「行くよ。」と言った。次だ！え！と思った。\n\nC++で<unk>を３本（たぶん。）書く．本当！？\n",
    "en": "Mr. Lee said, \"I can't.\" Then <unk> left!\n\n“Why?” she asked (twice). It's 3.50 in the U.S.\n",
}


def run(text, segmenter, **options):
    return b"".join(segment_blocks([text.encode()], segmenter, **options)).decode()


@every_segmenter
@pytest.mark.parametrize("split", [True, False])
def test_segmenting_again_changes_nothing(segmenter, split):
    once = run(RAW[segmenter.lang], segmenter, split_sentences=split)
    assert run(once, segmenter, split_sentences=split) == once


@every_segmenter
@given(
    st.lists(
        st.text(st.sampled_from("猫がｶﾞ。「」!?.+_a1\"'<s>/ \0\r\x85\u3000") | st.characters(codec="utf-8"))
    )
)
def test_any_text_gives_clean_lines_that_line_up(segmenter, lines):
    text = "".join(line + "\n" for line in [*lines, ""])
    sentences = run(text, segmenter).split("\n")[:-1]
    assert all(line and line == " ".join(split_tokens(line)) for line in sentences)
    by_line = [segmenter.sentences(line) for line in text.split("\n")[:-1]]
    assert len(sentences) == sum(map(len, by_line))
    assert run(text, segmenter, split_sentences=False).count("\n") == len(by_line)


def test_lines_can_be_kept():
    assert (
        run("寝た。起きた。\n\n猫\n", Segmenter(), split_sentences=False)
        == "寝 た 。 </s> <s> 起き た 。\n\n猫\n"
    )


@pytest.mark.parametrize("split", [True, False])
def test_processes_give_the_same_bytes_in_order(monkeypatch, split):
    monkeypatch.setattr(module, "TASK_BYTES", 500)
    text = "".join(f"猫が{number}匹いる。犬はいない。\n\n" for number in range(500))
    with using_jobs(1):
        alone = run(text, Segmenter(), split_sentences=split)
    with using_jobs(3):
        assert run(text, Segmenter(), split_sentences=split) == alone


def test_a_corpus_on_one_line_is_shared_out(monkeypatch):
    monkeypatch.setattr(module, "TASK_BYTES", 500)
    blocks = list(segment_blocks([("「寝た。」と言う。" * 1000 + "\n").encode()], Segmenter()))
    assert len(blocks) > 10
    assert b"".join(blocks).decode() == "「 寝 た 。 」 と 言う 。\n" * 1000


def test_endless_input_is_streamed():
    with using_jobs(2):
        blocks = segment_blocks(repeat("子猫\n".encode() * 50_000), Segmenter(unit="char"))
        assert all(block.startswith("子 猫\n".encode()) for block in islice(blocks, 4))


def test_small_input_starts_no_pool(monkeypatch):
    monkeypatch.delattr(module, "ProcessPool")
    assert list(segment(["猫が寝る"] * 1000, jobs=2)) == ["猫 が 寝る"] * 1000


def test_a_megabyte_for_a_quick_tokenizer_starts_no_pool(monkeypatch):
    monkeypatch.delattr(module, "ProcessPool")
    lines = [f"Line {number} of Many" for number in range(50_000)]
    assert list(segment(lines, case="lower", jobs=2)) == [line.lower() for line in lines]


@pytest.mark.parametrize("lines", [100, 1000])
def test_tasks_that_wait_for_processes_keep_their_order(monkeypatch, lines):
    monkeypatch.setattr(module, "TASK_BYTES", 500)
    text = "".join(f"Line {number}\n" for number in range(lines))
    with using_jobs(2):
        assert run(text, Segmenter(case="lower")) == text.lower()


def test_jobs_do_not_leak_to_the_caller():
    usual = job_count()
    assert [job_count() for _ in segment(["猫"], jobs=usual + 1)] == [usual]


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from lmtools import segment\nprint('start')\nprint(len(list(segment('-', jobs=2))))", "utf-8"
    )
    text = "猫が寝る。\n".encode() * 40_000
    result = subprocess.run([sys.executable, script], input=text, capture_output=True)
    assert (result.stdout.splitlines(), result.stderr) == ([b"start", b"40000"], b"")


def test_a_worker_passes_on_its_errors_and_its_death():
    with pytest.raises(ValueError, match="tea"):
        list(ordered_map(int, ["1", "tea"], ProcessPool(1)))
    with pytest.raises(LmtoolsError, match="status 3"):
        list(ordered_map(os._exit, [3, 3], ProcessPool(1)))


@every_segmenter
def test_the_record_gives_the_segmenter_back(segmenter):
    assert set(segmenter.record()) <= set(RECORD_KEYS)
    assert Segmenter.from_record(segmenter.record() | {"smoothing": "linear"}) == segmenter


def test_records_that_cannot_be_followed():
    assert Segmenter.from_record({"smoothing": "linear"}) is None
    with pytest.raises(LmtoolsError, match="--dictionary"):
        Segmenter.from_record(Segmenter().record() | {"dictionary": "392126 words, crc32 00000000"})
    with pytest.raises(FormatError, match="unknown segmenter"):
        Segmenter.from_record({"segmenter": "chasen"})


@pytest.mark.parametrize(
    "options", [{"lang": "french"}, {"lang": "en", "format": "pos"}, {"unit": "char", "format": "pos"}]
)
def test_wrong_settings_are_refused_at_the_call(options):
    with pytest.raises(UsageError, match="--lang"):
        segment(["tea"], **options)


@pytest.mark.parametrize(
    "text",
    [
        "猫が寝る",
        "電気をつけて",
        "今日は晴れ。",
        "足利 尊氏は、武将。",
        "C++を学ぶ。",
        "title\n" * 500 + "雨が降る。\n" * 5000,
    ],
    ids=range(6),
)
def test_raw_japanese_is_refused(text):
    with pytest.raises(FormatError, match=r"^a\.txt: .*--lang ja.*--lang none"):
        refuse_unsegmented(f"{text}\n".encode(), "a.txt")


@pytest.mark.parametrize(
    "text",
    [
        "電気 を つけ て 。",
        "東京\n間に合う\nますます\nありがとう\nコミュニケーションロボット\n国立国会図書館",
        "間に合う",
        "ありがとう+アリガトー+感動詞\nございます+ゴザイマス+74",
        "the sign by the station gate said 電気を消して in large red letters , and nothing else at all",
        "",
    ],
)
def test_tokenised_text_is_accepted(text):
    assert refuse_unsegmented(f"{text}\n".encode(), "a.txt") is None
