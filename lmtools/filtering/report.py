"""What a run kept and dropped, and the summary that says so."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from lmtools.errors import FormatError, LmtoolsError
from lmtools.filtering.reasons import Reason, tally

log = logging.getLogger(__name__)

_NO_SIGN_OF_A_FLAG = (Reason.LINKS, Reason.NAVIGATION, Reason.HIDDEN, Reason.OUTSIDE_ARTICLE, Reason.REPEAT)


@dataclass
class Report:
    """What a run kept and dropped."""

    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """Lines, by reason."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Pages that gave no lines, by reason."""
    max_perplexity: float | None = None
    buckets: Counter[str] = field(default_factory=Counter)
    """Documents, by bucket."""
    bucket_limits: tuple[float, float] | None = None
    """The perplexities at which the middle and the tail start."""
    lines: list[str] = field(default_factory=list, repr=False)
    """The output, if no file was named for it."""
    advice: str | None = field(default=None, repr=False)
    """The flag to check, if one reason took more lines than were kept, and a wrong flag would explain it."""


def advise(report: Report, *, has_pages: bool) -> str | None:
    """The value of `Report.advice`."""

    def lines(*reasons: Reason) -> int:
        return sum(report.dropped[str(reason)] for reason in reasons)

    causes = {
        "are garbled; check --encoding": lines(Reason.WRONG_ENCODING),
        "are bad records; check --field": lines(Reason.DAMAGED_RECORD),
        "are in another language; to keep that one, give its --lang, or a sample as --reference": lines(
            Reason.WRONG_LANGUAGE
        ),
    }
    if (
        not has_pages
    ):  # Pages are full of menus. Other text that seems to be is more likely made of short phrases.
        advice = "look like menus; if they are commands or titles, give a sample as --reference"
        causes[advice] = lines(Reason.MENU, Reason.TOO_SHORT)
    cause = max(causes, key=causes.__getitem__)
    judged = report.dropped.total() - lines(*_NO_SIGN_OF_A_FLAG)
    return f"many lines {cause}" if causes[cause] > max(report.kept, judged / 5) else None


def summarise(report: Report, *, must_keep: bool) -> None:
    """Log the summary. Input with no text is an error, and so is keeping nothing if `must_keep`."""
    total = report.kept + report.dropped.total()
    if not total:
        pages = f" (pages skipped: {tally(report.skipped)})" if report.skipped else ""
        raise FormatError(f"there is no text to filter{pages}")
    if report.skipped:
        log.info(f"pages skipped: {tally(report.skipped)}")
    if not report.kept:
        advice = report.advice or "check --lang, or see --rejects"
        message = f"nothing was kept of {total:,} lines ({tally(report.dropped)}); {advice}"
        if must_keep:
            raise LmtoolsError(message)
        log.warning(message)
        return
    if report.bucket_limits:
        counts = ", ".join(f"{count:,} {bucket}" for bucket, count in report.buckets.items())
        log.info("documents: {}; at --bucket-limits {:.6g},{:.6g}".format(counts, *report.bucket_limits))
    if report.max_perplexity:
        log.info(
            f"kept {report.kept:,} of {total:,} lines, with perplexity cut at {report.max_perplexity:,.1f}"
        )
    if report.dropped:
        log.info(f"dropped {tally(report.dropped)}")
    if report.advice:
        log.warning(report.advice)
