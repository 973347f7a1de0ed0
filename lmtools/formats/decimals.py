"""Decimal numbers to and from bytes, inside kernels."""

import numpy as np

from lmtools.runtime.kernels import Bytes, inline, int64, kernel, load8, store8, uint32
from lmtools.text.tokens import SPACE, low_bytes

MAX_DECIMAL_BYTES = 24
_ZERO, _POINT, _MINUS, _PLUS = b"0.-+"
_LOWER_CASE = 0x20
"""The bit that makes an ASCII letter lower case."""
_E = ord("e")
_INF, _INFINITY = (int.from_bytes(word, "little") for word in (b"inf", b"infinity"))
_POWERS = 10.0 ** np.arange(19)
_THREE_DIGITS = np.array([int.from_bytes(b"%03d" % number, "little") for number in range(1000)])


@inline
def write_decimal(value: float | np.float32, out: Bytes, end: int) -> int:
    """Append a float32, with enough decimals to read back as itself, and return the new end."""
    out[end] = _MINUS
    end += 1 if value < 0 else 0
    size = abs(np.float64(value))
    # Most values have one digit and six decimals, which are eight bytes and can be stored in one step.
    millionths = uint32(min(size, 10.0) * 1e6 + 0.5)
    if not 0 < millionths < 10_000_000 or np.float32(millionths / 1e6) != size:
        return _write_any(size, out, end)
    thousandths = millionths // uint32(1000)
    units = thousandths // uint32(1000)
    high = _THREE_DIGITS[thousandths - units * uint32(1000)]
    low = _THREE_DIGITS[millionths - thousandths * uint32(1000)]
    store8(out, end, int64(units) + _ZERO | _POINT << 8 | high << 16 | low << 40)
    return end + 8


@kernel
def _write_any(size: float, out: Bytes, end: int) -> int:
    """The general case of `write_decimal`, for a size below 1e9: the fewest decimals, up to 18."""
    decimals = 0
    while decimals < 18 and np.float32(np.rint(size * _POWERS[decimals]) / _POWERS[decimals]) != size:
        decimals += 1
    return write_fixed(size, decimals, out, end)


@kernel
def write_fixed(value: float, decimals: int, out: Bytes, end: int) -> int:
    """Append a number of at most 18 digits, `decimals` of them after the point, and return the new end."""
    number = int64(np.rint(abs(value) * _POWERS[decimals]))
    out[end] = _MINUS
    end += value < 0 and number > 0
    digits = decimals + 1
    while digits < 19 and number >= _POWERS[digits]:
        digits += 1
    end += digits + (decimals > 0)
    position = end
    for digit in range(digits):
        if digit == decimals and decimals > 0:
            position -= 1
            out[position] = _POINT
        position -= 1
        out[position] = _ZERO + number % 10
        number //= 10
    return end


@inline
def _read_digits(data: Bytes, position: int, number: float) -> tuple[float, int]:
    while 0 <= data[position] - _ZERO <= 9:
        number = number * 10 + (data[position] - _ZERO)
        position += 1
    return number, position


@inline
def read_decimal(data: Bytes, position: int) -> tuple[float, int]:
    """The number that is the token at `position`, and the token's end. Anything else gives NaN."""
    negative = data[position] == _MINUS
    start = position + (negative | (data[position] == _PLUS))
    number, end = _read_digits(data, start, 0.0)
    digits, decimals = end - start, 0
    if data[end] == _POINT:
        point = end
        number, end = _read_digits(data, point + 1, number)
        decimals = end - point - 1
    if data[end] > SPACE or decimals >= len(_POWERS) or digits + decimals == 0:
        value, end = _read_unusual(data, end, number if digits + decimals else np.nan, decimals)
    else:
        value = number / _POWERS[decimals]
    return -value if negative else value, end


@kernel
def _read_unusual(data: Bytes, position: int, number: float, decimals: int) -> tuple[float, int]:
    """The rest of `read_decimal`: an exponent, an infinity, or no number at all."""
    exponent, end = 0.0, position
    letter = data[end] | _LOWER_CASE
    if letter == _E:
        start = end + 1 + (data[end + 1] == _MINUS or data[end + 1] == _PLUS)
        exponent, end = _read_digits(data, start, 0.0)
        exponent = np.nan if end == start else -exponent if data[start - 1] == _MINUS else exponent
    elif np.isnan(number):
        first_eight = load8(data, end) | _LOWER_CASE * 0x0101010101010101
        end += 8 if first_eight == _INFINITY else 3 if low_bytes(first_eight, 3) == _INF else 0
        number = np.inf if end > position else np.nan
    if data[end] > SPACE:
        return np.nan, end
    return number * 10.0 ** (exponent - decimals), end
