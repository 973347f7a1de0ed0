import random
import tracemalloc

import pytest

import lmtools
from lmtools.filtering.selection import select


def sentences(topic, count, seed):
    """Shared function words between the words of one topic."""
    rng = random.Random(seed)
    pair = lambda: f"{rng.choice(['the', 'a', 'of'])} {topic}{int(rng.paretovariate(0.7)) % 200}"  # noqa: E731
    return [" ".join(pair() for _ in range(rng.randint(3, 8))) for _ in range(count)]


LIKE, DEV, WANTED = (sentences("gene", 200, seed) for seed in range(3))
POOL = random.Random(0).sample(WANTED + sentences("ship", 1800, 3), 2000)


def test_the_domain_is_found_and_stays_in_order():
    assert select(POOL, like=LIKE, keep=0.1).lines == [line for line in POOL if "gene" in line]


@pytest.mark.parametrize("dev", [DEV, None], ids=["dev", "held out"])
def test_the_tuned_amount_is_about_the_domain(dev):
    selection = select(POOL, like=LIKE, tune=dev)
    assert 120 <= selection.kept == len(selection.lines) <= 300
    assert selection.perplexities[selection.kept] == min(selection.perplexities.values())


def test_the_tuned_perplexity_is_that_of_a_model_of_the_output_and_beats_the_pool():
    selection = select(POOL, like=LIKE, tune=DEV)
    vocab = " ".join(POOL + LIKE + DEV).split()
    chosen, whole = (
        lmtools.ppl(lmtools.train(text, vocab=vocab, smoothing="kneser-ney"), DEV).perplexity
        for text in (selection.lines, POOL)
    )
    assert selection.perplexities[selection.kept] == pytest.approx(chosen, rel=1e-4)
    assert chosen < whole


def test_a_pool_that_is_all_in_the_domain_is_mostly_kept():
    assert select(WANTED, like=LIKE, tune=DEV).kept > 100


def test_blank_and_marked_lines_do_not_shift_the_choice():
    pool = [
        "",
        f"<s> {WANTED[0]} </s> <s> {WANTED[1]} </s>",
        " ",
        *sentences("ship", 20, 0),
        "",
        WANTED[2],
        "",
    ]
    assert select(pool, like=LIKE, count=2).lines == [pool[1], WANTED[2]]


def test_many_blocks_give_the_same_on_any_number_of_cores():
    one, three = (select(POOL * 15, like=LIKE, keep=0.1, jobs=jobs).lines for jobs in (1, 3))
    assert one == three and all("gene" in line for line in one)


def test_raw_japanese_is_compared_by_words_and_comes_out_unchanged(cli, tmp_path):
    (tmp_path / "like.txt").write_text(
        "頭が痛いので薬を飲みました。\n熱があるときは薬を飲んで休みます。\n", "utf-8"
    )
    pool = "電車が駅に着くのは九時ごろだ。\n頭が痛い。薬を飲みます。\n昨日の試合は雨で中止になった。\n"
    flags = ["select", "--like", tmp_path / "like.txt", "--count", 1]
    assert cli(*flags, "--lang", "ja", stdin=pool).out == "頭が痛い。薬を飲みます。\n"
    assert "--lang ja" in cli(*flags, stdin=pool).err
    with pytest.raises(lmtools.FormatError, match="--lang ja"):
        select(pool.split(), like=LIKE, count=1, lang={"case": "lower"})


def test_sounds_can_be_covered_instead(cli, tmp_path):
    (tmp_path / "lexicon").write_text("tea T IY\nrice R AY S\n", "utf-8")
    flags = ["--cover", "diphones", "--lexicon", tmp_path / "lexicon", "--count", 1]
    assert cli("select", *flags, stdin="tea tea\ntea rice\nrice\n").out == "tea rice\n"


@pytest.mark.parametrize(
    ("flags", "pool", "status"),
    [
        (["--keep", 10], "a", 2),
        (["--keep", 0.1, "--count", 1], "a", 2),
        (["--cover", "diphones"], "a", 2),
        ([], "\n", 1),
    ],
)
def test_a_wrong_call_is_one_line(cli, tmp_path, flags, pool, status):
    (tmp_path / "like.txt").write_text("\n".join(LIKE), "utf-8")
    result = cli("select", "--like", tmp_path / "like.txt", *flags, stdin=pool)
    assert (result.status, len(result.err.splitlines())) == (status, 1)


def test_trial_models_say_nothing(caplog):
    caplog.set_level("INFO", "lmtools")
    select(POOL[:20], like=LIKE[:20], tune=DEV)
    assert "discounts" not in caplog.text


def test_blank_lines_take_no_memory(tmp_path):
    (tmp_path / "pool").write_bytes(b" \n\n" * 4_000_000 + "\n".join(POOL).encode())
    select(POOL, like=LIKE, count=5)
    tracemalloc.start()
    try:
        lines = select(tmp_path / "pool", like=LIKE, count=5, jobs=1).lines
        assert tracemalloc.get_traced_memory()[1] < 40e6  # Eight bytes for each line would be 64 MB.
    finally:
        tracemalloc.stop()
    assert lines == select(POOL, like=LIKE, count=5).lines


def test_a_plain_pool_keeps_its_first_words_beside_transcripts(tmp_path):
    pool = ["we boil the rice", "we fry the fish", "we pour the tea"] * 4
    (tmp_path / "pool").write_text("\n".join(pool), "utf-8")
    (tmp_path / "like").write_text("".join(f"u_{n} we boil the rice\n" for n in range(30)), "utf-8")
    selection = lmtools.select(tmp_path / "pool", like=tmp_path / "like", input_format="kaldi", count=1)
    assert selection.lines == ["we boil the rice"]
