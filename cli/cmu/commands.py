"""The commands of the CMU-Cambridge toolkit and palmkit. `flags` explains the usage lines."""

from lmtools.cli.cmu.flags import Command

_BUFFERS = "[-buffer N] [-hash N] [-temp DIR] [-files N] [-gzip] [-compress]"
_TEXT_OR_BINARY = "[-ascii_input] [-bin_input]"
_WRITE_ASCII = {"-write_ascii": "ascii_output"}
_DISCOUNTS = ["-good_turing", "-witten_bell", "-absolute", "-linear", "-no_discount"]
_FORCED = [f"-backoff_from_{what}_{how}" for what in ("unk", "ccs") for how in ("inc", "exc")]
_COUNTED_LINES = rb"(?:[^\n]+ \d+\n)+[^\n]*\Z"
_ID_NGRAMS = rb"[^\0]*\0|[\d \n]+\Z"

_INTERPOLATE = Command(
    "cmu.interpolation.interpolate",
    "Find the best weights for streams of probabilities. +- fixes a weight.",
    "+ FILE [+- FILE] [-test_all] [-test_first N] [-test_last N] [-cv] [-tags FILE] [-captions FILE] "
    "[-in_lambdas FILE] [-out_lambdas OUT] [-probs OUT] [-stop_ratio X]",
    "+ a.fprobs + b.fprobs -out_lambdas ab.lambdas",
    "[-max_probs N] [-k N]",
    {"+": "streams", "+-": "streams"},
    replaces=("-in_lambdas",),
)

COMMANDS = {
    "link": Command(
        "cli.cmu.links.link",
        "Put each command in a folder under its bare name, so that old scripts run unedited.",
        "folder",
        "--dialect palmkit ~/bin",
    ),
    "text2wfreq": Command(
        "cmu.counting.text2wfreq",
        "Count the words.",
        "[text] [wfreq]",
        "< a.text > a.wfreq",
        "[-hash N] [-h N]",
        output_start=_COUNTED_LINES,
    ),
    "wfreq2vocab": Command(
        "cmu.words.wfreq2vocab",
        "Choose a vocabulary: the commonest 20,000 words, the -top N, or those seen over -gt N times.",
        "[-top N] [-gt N] [wfreq] [vocab]",
        "-top 5000 < a.wfreq > a.vocab",
        "[-records N]",
        output_start=b"## A vocabulary",
    ),
    "text2wngram": Command(
        "cmu.counting.text2wngram",
        "Count the n-grams of words.",
        "[-n N] [text] [wngram]",
        "-n 2 < a.text > a.wngram",
        f"{_BUFFERS} [-chars N] [-words N]",
        output_start=_COUNTED_LINES,
    ),
    "text2idngram": Command(
        "cmu.counting.text2idngram",
        "Count the n-grams of word ids. With -n 2, -d skips that many words.",
        "-vocab FILE [-idngram OUT] [-n N] [-d N] [-write_ascii] [text] [idngram]",
        "-vocab a.vocab -idngram a.idngram < a.text",
        f"{_BUFFERS} [-fof_size N]",
        _WRITE_ASCII,
        output_start=_ID_NGRAMS,
    ),
    "wngram2idngram": Command(
        "cmu.counting.wngram2idngram",
        "Turn n-grams of words into n-grams of ids.",
        "-vocab FILE [-idngram OUT] [-n N] [-write_ascii] [wngram] [idngram]",
        "-vocab a.vocab -idngram a.idngram < a.wngram",
        f"{_BUFFERS} [-fof_size N]",
        _WRITE_ASCII,
        output_start=_ID_NGRAMS,
    ),
    "ngram2mgram": Command(
        "cmu.count_filters.ngram2mgram",
        "Lower the order of counts.",
        "-n N -m N [-binary] [-ascii] [-words] [-ascii_output] [ngram] [output]",
        "-n 3 -m 2 -binary < 3.idngram > 2.idngram",
        _TEXT_OR_BINARY,
        dict.fromkeys(["-binary", "-ascii", "-words"], "form"),
    ),
    "idngram2stats": Command(
        "cmu.count_filters.idngram2stats",
        "Show the counts of counts.",
        "[-n N] [-fof_size N] [idngram] [output]",
        "-n 3 < a.idngram",
        _TEXT_OR_BINARY,
    ),
    "mergeidngram": Command(
        "cmu.count_filters.mergeidngram",
        "Add up counts.",
        "[-n N] [-ascii_output] files...",
        "a.idngram b.idngram > ab.idngram",
        _TEXT_OR_BINARY,
    ),
    "mixidngram": Command(
        "cmu.count_filters.mixidngram",
        "Add up weighted counts.",
        "[-n N] [-ascii_output] weights_and_files...",
        "1 a.idngram 2.5 b.idngram > ab.idngram",
        _TEXT_OR_BINARY,
    ),
    "reverseidngram": Command(
        "cmu.count_filters.reverseidngram",
        "Reverse counts, for Julius's backward model.",
        "[-n N] [-ascii_output] [idngram] [output]",
        "a.idngram a.revidngram",
        f"{_BUFFERS} {_TEXT_OR_BINARY}",
    ),
    "changeidvocab": Command(
        "cmu.count_filters.changeidvocab",
        "Renumber counts for a smaller vocabulary.",
        "-from_vocab FILE -to_vocab FILE [-n N] [-ascii_output] [-write_ascii] [idngram] [output]",
        "-from_vocab 60k.vocab -to_vocab 20k.vocab 60k.idngram 20k.idngram",
        f"{_BUFFERS} {_TEXT_OR_BINARY}",
        _WRITE_ASCII,
    ),
    "idngram2lm": Command(
        "cmu.training.idngram2lm",
        "Estimate a model from counts. -binary writes lmtools's own binary format.",
        "-idngram FILE -vocab FILE [-arpa OUT] [-binary OUT] [-n N] [-context FILE] [-vocab_type N] "
        f"[-oov_fraction X] {' '.join(f'[{flag}]' for flag in _DISCOUNTS)} [-disc_ranges N...] [-cutoffs N...] "
        "[-min_unicount N] [-zeroton_fraction X] [-discount_tweak X] [-no_unk_in_text] [-d N] [-distance N] "
        "[-class FILE] [-idwfreq FILE] [-one_unk] [-open_class]",
        "-vocab_type 0 -idngram a.idngram -vocab a.vocab -arpa a.arpa",
        f"{_TEXT_OR_BINARY} [-calc_mem] [-buffer N] [-spec_num N...] [-four_byte_counts] "
        + " ".join(
            f"[-two_byte_{name}s] [-min_{name} X] [-max_{name} X] [-out_of_range_{name}s N]"
            for name in ("bo_weight", "alpha")
        ),
        {**dict.fromkeys(_DISCOUNTS, "discount"), "-class": "classes", "-distance": "d"},
    ),
    "binlm2arpa": Command(
        "cmu.models.binlm2arpa",
        "Write a binary model, ours or palmkit's, as ARPA text.",
        "-binary FILE -arpa OUT",
        "-binary a.binlm -arpa a.arpa",
    ),
    "evallm": Command(
        "cli.cmu.evallm.evallm",
        "Evaluate a model, or a mixture such as `a.arpa*0.3,b.arpa*0.7`. Without -text, read commands; try help.",
        "[-arpa MODEL] [-binary MODEL] [-context FILE] [-ccs FILE] [-text FILE] [-probs OUT] [-annotate OUT] "
        "[-include_unks]",
        "-arpa a.arpa -text test.text",
        keywords={"-ccs": "context"},
    ),
    "interpolate": _INTERPOLATE,
    "lm_interpolate": _INTERPOLATE,
    "lm_combine": Command(
        "cmu.models.lm_combine",
        "Interpolate two models into one.",
        "-lm1 FILE -lm2 FILE -weight FILE -lm OUT",
        "-lm1 a.arpa -lm2 b.arpa -weight ab.lambdas -lm ab.arpa",
        "[-context FILE]",
        refused=dict.fromkeys(["-forced_backoff", *_FORCED], "force the back-off in evallm instead"),
        replaces=("-lm1", "-lm2"),
    ),
    "reverseword": Command(
        "cmu.words.reverseword", "Reverse the words of each line.", "[texts...]", "a.text > a.revtext"
    ),
    "text2idtext": Command(
        "cmu.words.text2idtext",
        "Replace words by their ids.",
        "-vocab FILE [-verbose] [texts...]",
        "-vocab a.vocab a.text",
    ),
    "text2class": Command(
        "cmu.words.text2class", "Replace each word+class by its class.", "[texts...]", "a.text > a.classes"
    ),
    "ctext2class": Command(
        "cmu.words.ctext2class",
        "List the classes in tagged text; with -c, count them.",
        "[-d CHARACTER] [-c] [texts...]",
        "a.text | sort > a.cls",
    ),
    "ctext2idngram": Command(
        "cmu.counting.ctext2idngram",
        "Count the n-grams of classes, and the words in each class.",
        "-vocab FILE -class FILE -idwfreq OUT [-n N] [-one_unk] [-write_ascii] [text] [idngram]",
        "-vocab a.vocab -class a.cls -idwfreq a.idwfreq a.text a.idngram",
        f"{_BUFFERS} [-max_class N]",
        {**_WRITE_ASCII, "-class": "classes"},
    ),
    "mergeidwfreq": Command(
        "cmu.idwfreqs.mergeidwfreq",
        "Add up the counts of words in classes.",
        "[-ascii_output] files...",
        "a.idwfreq b.idwfreq > ab.idwfreq",
        f"{_TEXT_OR_BINARY} [-n N]",
    ),
    "mixidwfreq": Command(
        "cmu.idwfreqs.mixidwfreq",
        "Add up weighted counts of words in classes.",
        "[-ascii_output] weights_and_files...",
        "1 a.idwfreq 2.5 b.idwfreq > ab.idwfreq",
        f"{_TEXT_OR_BINARY} [-n N]",
    ),
}

_FORCING = f"{' '.join(f'[{flag}]' for flag in _FORCED)} [-backoff_from_list FILE]"
_FORCING_KEYWORDS = {flag: flag.split("_")[2] for flag in _FORCED}
_SCORING = f"-text FILE [-probs OUT] [-oovs OUT] [-annotate OUT] [-include_unks] [-log_base X] {_FORCING}"

EVALLM_COMMANDS = {
    "perplexity": Command(
        "perplexity", "Score a text; pp for short.", _SCORING, "-text a.text", keywords=_FORCING_KEYWORDS
    ),
    "uttperp": Command(
        "uttperp",
        "Score each line of a text.",
        f"-text FILE [-include_unks] {_FORCING}",
        "-text a.text",
        keywords=_FORCING_KEYWORDS,
    ),
    "validate": Command(
        "validate",
        "Sum the probabilities after some words.",
        f"{_FORCING} [words...]",
        "of the",
        keywords=_FORCING_KEYWORDS,
    ),
    "calc": Command("calc", "Show the probability of the last word.", "words...", "of the people"),
    "generate": Command("generate", "Write random text.", "-text OUT [-size N] [-seed N]", "-text a.text"),
    "stats": Command("stats", "Describe the model.", "", ""),
}
"""The commands at evallm's prompt. Each `function` is a method of its session."""
