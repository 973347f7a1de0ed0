import json
import pickle
import random

import pytest

import lmtools
from lmtools.errors import FormatError, LmtoolsError

sentencepiece = pytest.importorskip("sentencepiece")
tokenizers = pytest.importorskip("tokenizers")

WORDS = "the cat sat on a mat Cats sit 1000 000 ... naïve (tea), it's ｆｕｌｌ".split()  # noqa: SIM905
TEXT = [" ".join(random.Random(seed).choices(WORDS, k=seed % 9 + 1)) for seed in range(300)]
UNSEEN = [*TEXT, "the 猫 sat", "a\xa0cat \u200b sat", "tea" * 30]


def train_pieces(path, **options):
    with open(path, "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXT),
            model_writer=file,
            vocab_size=50,
            hard_vocab_limit=False,
            minloglevel=2,
            **options,
        )
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model_type": "bpe"},
        {"split_by_whitespace": False},
        {"add_dummy_prefix": False},
        {"treat_whitespace_as_suffix": True},
    ],
    ids=str,
)
def test_the_pieces_are_those_of_sentencepiece(tmp_path, options):
    model = train_pieces(path := tmp_path / "sp.model", **options)
    assert list(lmtools.segment(UNSEEN, tokenizer=path)) == [
        " ".join(model.encode(t, out_type=str)) for t in UNSEEN
    ]
    nemo = [" ".join(chr(number + 100) for number in model.encode(line)) for line in UNSEEN]
    assert list(lmtools.segment(UNSEEN, tokenizer=path, format="nemo")) == nemo


def test_a_tokenizer_json_gives_no_special_tokens_and_cuts_nothing(tmp_path):
    vocabulary = {
        token: index for index, token in enumerate(["[UNK]", "[CLS]", "[SEP]", "cat", "##s", "sat", "."])
    }
    specification = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 2], "cls": ["[CLS]", 1]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocabulary,
        },
    }
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(specification), "utf-8-sig")
    expected = ["cat ##s sat . [UNK]", "<s> cat </s>"]
    assert list(lmtools.segment(["Cats  sat.\tDogs", "<s>cat</s>"], tokenizer=path)) == expected
    assert list(lmtools.segment(expected[:1], tokenizer=path)) == expected[:1]


@pytest.mark.parametrize("name", ["m.arpa", "m.lmb"])
@pytest.mark.parametrize("format", ["surface", "nemo"])
def test_a_model_needs_no_file_but_its_own(cli, tmp_path, name, format):
    train_pieces(path := tmp_path / "sp.model")
    flags = ["--tokenizer", path, "--format", format, "--case", "lower"]
    pieces = cli("segment", *flags, stdin="\n".join(TEXT)).out
    assert cli("train", *flags, "-o", tmp_path / name, stdin="\n".join(TEXT)).status == 0
    segmenter = pickle.dumps(lmtools.Segmenter(tokenizer=path))
    path.unlink()
    assert pickle.loads(segmenter).tokenize("the cat")[0].startswith("▁")
    model = lmtools.merge([tmp_path / name, lmtools.train(pieces.split("\n"), lang="none")])
    assert lmtools.ppl(model, TEXT) == lmtools.ppl(model, pieces.split("\n"), lang="none")
    if format == "surface":
        assert lmtools.ppl(model, TEXT) == lmtools.ppl(model, pieces.split("\n"))
    assert "is a language model" in cli("train", tmp_path / name).err
    assert len(cli("info", tmp_path / name).out) < 1000


def test_raw_text_for_a_model_that_records_no_tokenizer_is_named(cli, tmp_path):
    train_pieces(path := tmp_path / "sp.model")
    lmtools.train(lmtools.segment(TEXT, tokenizer=path)).save(tmp_path / "m.arpa")
    result = cli("ppl", tmp_path / "m.arpa", stdin="\n".join(TEXT))
    assert "not prepared as the model's was" in result.out and "--tokenizer" in result.err
    assert "prepared" not in cli("ppl", tmp_path / "m.arpa", "--tokenizer", path, stdin="\n".join(TEXT)).out


def test_models_of_different_tokenizers_are_not_merged(tmp_path):
    train_pieces(tmp_path / "a"), train_pieces(tmp_path / "b", model_type="bpe")
    with pytest.raises(LmtoolsError, match=r"^the models' words were segmented differently.{,300}$"):
        lmtools.merge([lmtools.train(TEXT, lang={"tokenizer": tmp_path / name}) for name in "ab"])


@pytest.mark.parametrize("content", [b"", b"hot tea\n", b'{"a": 0}', b'{"model": '])
def test_another_file_is_refused(tmp_path, content):
    (tmp_path / "x").write_bytes(content)
    with pytest.raises(FormatError, match="neither"):
        lmtools.Segmenter(tokenizer=tmp_path / "x")
