import json
import pickle

import pytest

import lmtools
from tests.benchmarks.junk import make_junk
from tests.filtering.prose import ENGLISH, JAPANESE

MENU = "Home | Shop | Our Story | Contact"
JUNK = [lines[0] for lines in make_junk(ENGLISH).values()]
TEXTS = [
    *ENGLISH[:6],
    *JUNK,
    JAPANESE[0],
    f"Home\nWho we are\nContact Us\n\n{ENGLISH[6]}\r\n{MENU}\n\n{ENGLISH[7]}",
    " ",
    None,
]
SETTINGS = {
    "built in": lambda: {"lang": "en"},
    "documents": lambda: {"lang": "en", "per": "document", "max_perplexity": 12},
    "reference": lambda: {"reference": ENGLISH},
    "model": lambda: {"model": lmtools.train(ENGLISH[3:], lang="en"), "max_perplexity": 20},
    "buckets": lambda: {"lang": "en", "buckets": (10, 15)},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_pickled_filter_agrees_with_the_command(name):
    settings = SETTINGS[name]()
    prose = pickle.loads(pickle.dumps(lmtools.Filter(**settings)))
    records = [{"n": n, "text": text} for n, text in enumerate(TEXTS)]
    report = lmtools.filter(records, format="jsonl", keep_repeats=True, **settings)
    expected = {row.pop("n"): row for row in map(json.loads, report.lines)}
    verdicts = [*map(prose.judge, TEXTS)]
    assert 0 < len(expected) < len(TEXTS)
    assert [n for n, text in enumerate(TEXTS) if prose(text)] == [*expected]
    for n, row in expected.items():
        assert (verdicts[n].text, verdicts[n].bucket) == (row["text"].replace("\r", ""), row.get("bucket"))
        assert verdicts[n].perplexity == pytest.approx(
            row.get("perplexity", verdicts[n].perplexity), abs=0.01
        )
    assert prose.columns(TEXTS)["reason"] == [verdict.reason for verdict in verdicts]
    assert prose.run(records, format="jsonl", keep_repeats=True) == report


def test_a_verdict_says_why():
    prose = lmtools.Filter("en")
    assert [prose.judge(text).reason for text in (ENGLISH[0], MENU, None)] == ["kept", "menu", "no text"]


def test_a_filter_must_be_told_what_to_keep():
    with pytest.raises(lmtools.UsageError, match="say what to keep"):
        lmtools.Filter()


def test_a_filter_runs_in_the_processes_of_datasets():
    datasets = pytest.importorskip("datasets")
    prose, crawl = lmtools.Filter("en"), datasets.Dataset.from_dict({"text": [MENU, *ENGLISH, None]})
    judged = crawl.map(prose.columns, input_columns="text", batched=True, num_proc=2)
    assert list(judged["text"]) == ["", *ENGLISH, ""] and judged[0]["reason"] == "menu"
    assert list(crawl.filter(prose, input_columns="text")["text"]) == ENGLISH


def test_a_filter_runs_on_a_cluster_over_many_files(tmp_path):
    distributed = pytest.importorskip("distributed")
    files = [tmp_path / f"{number}.html" for number in range(len(ENGLISH))]
    for file, sentence in zip(files, ENGLISH, strict=True):
        file.write_text(f"<nav>{MENU}</nav><p>{sentence}</p>", "utf-8")
    outputs = [file.with_suffix(".txt") for file in files]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        [prose] = client.scatter([lmtools.Filter("en")], broadcast=True)
        reports = client.gather(client.map(lmtools.Filter.run, [prose] * len(files), files, outputs, jobs=1))
    assert [output.read_text("utf-8") for output in outputs] == [sentence + "\n" for sentence in ENGLISH]
    assert sum(report.dropped["navigation"] for report in reports) == len(files)
