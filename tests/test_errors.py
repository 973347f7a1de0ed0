import sys

import pytest

import lmtools


def test_a_missing_extra_names_the_packages_to_install(monkeypatch, tmp_path):
    record = tmp_path / "lmtools-9.dist-info"
    record.mkdir()
    needs = ["numpy>=2", 'pyarrow>=27; extra == "parquet"', 'matplotlib; extra == "plot"']
    lines = ["Name: lmtools", *(f"Requires-Dist: {need}" for need in needs)]
    (record / "METADATA").write_text("\n".join(lines), "utf-8")
    model = lmtools.train(["hot tea"])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(lmtools.LmtoolsError, match=r"""the 'parquet' extra: pip install "pyarrow>=27"$"""):
        lmtools.score(model, ["hot tea"], tmp_path / "scores.parquet")
