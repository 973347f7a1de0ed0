"""Times `score` on JSON Lines, Parquet and CSV beside a Python loop over kenlm.

python tests/benchmarks/records.py model.lmb model.bin sentences.txt
"""

import argparse
import csv
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def scored(model, text):
    """The numbers that a filter needs. lmtools also counts the OOVs, which this loop is spared."""
    log10_prob, words = model.score(text), text.count(" ") + 1
    return round(log10_prob, 4), round(10 ** (-log10_prob / (words + 1)), 3), words


NAMES = ["lm_log10_prob", "lm_perplexity", "lm_words"]


def loop_jsonl(model, source, target):
    with open(source, "rb") as lines, open(target, "w", encoding="utf-8") as out:
        for line in lines:
            record = json.loads(line)
            record["lm_log10_prob"], record["lm_perplexity"], record["lm_words"] = scored(
                model, record["text"]
            )
            out.write(json.dumps(record) + "\n")


def loop_msgspec(model, source, target):
    from msgspec.json import decode, encode

    with open(source, "rb") as lines, open(target, "wb") as out:
        for line in lines:
            record = decode(line)
            record["lm_log10_prob"], record["lm_perplexity"], record["lm_words"] = scored(
                model, record["text"]
            )
            out.write(encode(record) + b"\n")


def loop_csv(model, source, target):
    with (
        open(source, encoding="utf-8", newline="") as lines,
        open(target, "w", encoding="utf-8", newline="") as out,
    ):
        rows, writer = csv.reader(lines), csv.writer(out)
        writer.writerow(next(rows) + NAMES)
        writer.writerows([*row, *scored(model, row[1])] for row in rows)


def loop_parquet(model, source, target):
    import pyarrow as arrow
    import pyarrow.parquet as parquet

    writer = None
    for batch in parquet.ParquetFile(source).iter_batches():
        columns = zip(*[scored(model, text) for text in batch["text"].to_pylist()], strict=True)
        for name, values in zip(NAMES, columns, strict=True):
            batch = batch.append_column(name, arrow.array(values))
        writer = writer or parquet.ParquetWriter(target, batch.schema)
        writer.write_batch(batch)
    writer.close()


def loop_documents(model, source, target, tokenizer):
    from sentencepiece import SentencePieceProcessor

    encode = SentencePieceProcessor(tokenizer).encode_as_pieces
    with open(source, "rb") as lines, open(target, "w", encoding="utf-8") as out:
        for record in map(json.loads, lines):
            pieces = [encode(line) for line in record["text"].split("\n")]
            log10_prob = sum(model.score(" ".join(line)) for line in pieces)
            record["lm_perplexity"] = 10 ** (-log10_prob / sum(len(line) + 1 for line in pieces))
            out.write(json.dumps(record) + "\n")


def write_inputs(file, lines, folder):
    import pyarrow as arrow
    import pyarrow.parquet as parquet

    sentences = file.read_text("utf-8").splitlines()[:lines]
    parquet.write_table(arrow.table({"id": range(len(sentences)), "text": sentences}), folder / "in.parquet")
    with open(folder / "in.jsonl", "w", encoding="utf-8") as out:
        out.writelines(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(sentences))
    with open(folder / "in.csv", "w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([("id", "text"), *enumerate(sentences)])
    with open(folder / "in.documents", "w", encoding="utf-8") as out:
        documents = ("\n".join(sentences[n : n + 40]) for n in range(0, len(sentences), 40))
        out.writelines(json.dumps({"text": text}) + "\n" for text in documents)
    return len(sentences)


def main():
    from runner import Contender, compare, print_header

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("kenlm_model", help="the same model in KenLM's probing format")
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--lines", type=int, help="use only so many of the sentences")
    parser.add_argument("--formats", default="jsonl,parquet,csv")
    parser.add_argument("--tokenizer", default="", help="a SentencePiece model, for --formats documents")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(
            1
        ) as pool:  # A child's peak memory starts at its parent's, so the parent stays small.
            count = pool.submit(write_inputs, args.sentences, args.lines, Path(folder)).result()
        for kind in args.formats.split(","):
            source, target = f"{folder}/in.{kind}", f"{folder}/out.{kind}"
            flags = args.tokenizer and f"--tokenizer {args.tokenizer}"
            ours = Contender("lmtools", f"lmtools score {args.model} {source} -o {target} {flags}")
            loops = [
                Contender(
                    f"kenlm, loop_{name}",
                    f"{sys.executable} {__file__} loop_{name} {args.kenlm_model} {source} {target} {args.tokenizer}",
                )
                for name in [kind, *["msgspec"] * (kind == "jsonl")]
            ]
            compare(f"{kind}, {count:,} sentences", ours, loops, args.runs)


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].startswith("loop_"):
        import kenlm

        globals()[sys.argv[1]](kenlm.Model(sys.argv[2]), *sys.argv[3:])
    else:
        main()
