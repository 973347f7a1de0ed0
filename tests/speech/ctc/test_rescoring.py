import math

import pytest

import lmtools

TEXT = ["the cat sat on the mat", "the dog sat on the log"] * 3
LISTS = {"u1": [("THE COT SAT", -1.0), ("THE CAT SAT", -2.0)], "u2": [("THE DOG", -1.5), ("", -40.0)]}
BEST = "u1 THE CAT SAT\nu2 THE DOG\n"
FILES = [
    "u1\t-1\tTHE COT SAT\nu1\t-2\tTHE CAT SAT\nu2\t-1.5\tTHE DOG\nu2\t-40\t\n",
    "\ufeffu1 -1 THE COT SAT\r\nu2 -1.5 THE DOG\r\n\r\nu1 -2e0 THE  CAT SAT\r\nu2 -40",
    "u1\tTHE COT SAT\t-1\nu1\tTHE CAT SAT\t-2\nu2\tTHE DOG\t-1.5\n",
    '"u1","-1","THE COT SAT"\n"u1","-2","THE CAT SAT"\n"u2","-1.5","THE DOG"\n',
    "u1-1 -1 THE COT SAT\nu1-2 -2 THE CAT SAT\nu2-1 -1.5 THE DOG\n",
    'Text,ID,score,acoustic\n"THE COT SAT",u1,0,-1\nTHE CAT SAT,u1,-99,-2\nTHE DOG,u2,0,-1.5\n',
    '{"id": "u1", "nbest": [{"text": "THE COT SAT", "score": -1}, {"text": "THE CAT SAT", "score": -2}]}\n'
    '{"id": "u2", "text": "THE DOG", "score": -1.5}\n',
    "Stat: adin_file: input speechfile: clips/u1.wav\npass1_best: <s> THE\nsentence1: <s> THE COT SAT </s>\n"
    "cmscore1: 0.5 0.5\nscore1: -9 (AM: -1.0  LM: -8.0)\nsentence2: <s> THE CAT SAT </s>\n"
    "score2: -99 (AM: -2.0  LM: -97.0)\nStat: adin_file: input speechfile: clips/u2.wav\n"
    "sentence1: <s> THE DOG </s>\nscore1: -1.5\n",
]


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    lmtools.train(TEXT).save(file := tmp_path_factory.mktemp("rescoring") / "m.arpa")
    return file


@pytest.mark.parametrize("reverse", [False, True])
def test_scores_by_hand(reverse):
    model = lmtools.train(TEXT, reverse=reverse)
    best = lmtools.rescore(model, LISTS, alpha=0.5, beta=2)["u1"]
    log10_prob = model.score("the cat sat")
    expected = "THE CAT SAT", -2 + 0.5 * log10_prob * math.log(10) + 2 * 3, -2, log10_prob
    assert (best, best.nbest[0], best.nbest[1].text) == (
        "THE CAT SAT",
        pytest.approx(expected),
        "THE COT SAT",
    )
    assert lmtools.rescore(model, LISTS, alpha=0, beta=0)["u1"] == "THE COT SAT"


@pytest.mark.parametrize("content", FILES)
def test_reads_other_recognisers_lists(cli, model_file, content):
    assert cli("rescore", model_file, stdin=content).out == BEST


def test_byte_level_pieces_in_lower_case_score_a_text_in_capitals():
    model = lmtools.train([*TEXT, "Ġcaf Ã©"])
    assert lmtools.rescore(model, LISTS)["u1"].nbest[0].log10_prob == pytest.approx(
        model.score("the cat sat")
    )


def test_kaldis_lists_may_be_sorted(cli, model_file):
    lines = [f"u-{rank} -1 the {'cat' if rank == 11 else 'cot'}\n" for rank in range(1, 12)]
    assert cli("rescore", model_file, stdin="".join(sorted(lines))).out == "u the cat\n"


def test_each_recording_that_julius_heard_has_its_own_line(cli, model_file):
    log = (
        "input speechfile: s1/a.wav\nsentence1: the cat\nscore1: -1\n"
        "input speechfile: s2/a.wav\nsentence1: the dog\nscore1: -5\n"
        "input speechfile: s2/take 2.wav\n<search failed>\n"
    )
    assert cli("rescore", model_file, stdin=log).out == "s1/a the cat\ns2/a the dog\ns2/take_2\n"


def test_lists_from_python_may_be_empty_but_must_hold_pairs(model_file):
    assert lmtools.rescore(model_file, {"u": [("the", -1)], "v": []}) == {"u": "the", "v": ""}
    for wrong in "the cat", ("the cat", -1, -2), {"text": "the cat", "score": -1}:
        with pytest.raises(lmtools.FormatError, match="u: expected a pair"):
            lmtools.rescore(model_file, {"u": [wrong]})


def test_its_table_reads_back(cli, model_file):
    table = cli("rescore", model_file, "--nbest", 5, stdin='u1 -1 =1+1\nu1 -90 "the cat\nu2 0\n').out
    assert "\t'=1+1\n" in table
    assert cli("rescore", model_file, "--nbest", 5, stdin=table + table).out.count("\t'=1+1\n") == 2
    assert cli("rescore", model_file, stdin=table).out == "u1 =1+1\nu2\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("u1 THE CAT\n", ":1: expected an id and a finite score, not 'u1' and 'THE'"),
        ("u1 -1 THE CAT\nu1 nan THE COT\n", ":2: expected"),
        ("u1 1 -3.5 THE CAT\nu1 2 -4 THE COT\n", "several numbers"),
        ("id\ttext\nu1\tTHE CAT\n", "no column 'acoustic'"),
        ("", "no hypotheses"),
    ],
)
def test_a_list_that_cannot_be_read_is_named(cli, model_file, content, message):
    result = cli("rescore", model_file, stdin=content)
    assert (result.status, message in result.err) == (1, True)


def test_tuning_finds_the_scale_of_the_scores(model_file):
    lists = {
        f"u{i}": [("the mat sat", -5000.0), ("the cat sat", -5200.0), ("the", -9000.0)] for i in range(9)
    }
    truth = dict.fromkeys(lists, "the cat sat")
    assert lmtools.rescore(model_file, lists) != truth
    assert lmtools.rescore(model_file, lists, tune=lists, transcripts=truth) == truth
