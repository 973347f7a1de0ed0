"""The errors for a binary model that is not whole."""

from lmtools.errors import FormatError


def damaged(name: str, fault: str) -> FormatError:
    return FormatError(f"{name}: the model is damaged ({fault}); copy or build it again")


def cut_short(name: str) -> FormatError:
    return FormatError(f"{name}: the model ends too soon; was the download cut short?")
