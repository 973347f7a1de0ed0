import shlex
from pathlib import Path

import pytest

from tests.texts import zipf_sentences


@pytest.fixture
def cmu(cli, tmp_path, monkeypatch):
    """Run `lmtools cmu LINE` in a folder with a.text, b.text, a.vocab (the 150 commonest words) and a.idngram."""
    monkeypatch.chdir(tmp_path)

    def call(line, stdin=b"", status=0):
        result = cli("cmu", *shlex.split(line), stdin=stdin)
        assert result.status == status, result.err
        return result

    for name, seed, size in (("a", 0, 500), ("b", 1, 60)):
        sentences = zipf_sentences(size, 300, seed)
        Path(f"{name}.text").write_text("".join(f"<s> {sentence} </s>\n" for sentence in sentences), "utf-8")
    call("text2wfreq a.text a.wfreq")
    call("wfreq2vocab -top 150 a.wfreq a.vocab")
    call("text2idngram -vocab a.vocab a.text a.idngram")
    return call
