"""Results as columns, on their way to a DataFrame."""

from importlib import import_module
from typing import Any


class ColumnTable(dict[str, list[Any]]):
    """A list of values for each column's name. Each conversion needs its own library installed."""

    def to_pandas(self) -> Any:
        return import_module("pandas").DataFrame(self)

    def to_polars(self) -> Any:
        return import_module("polars").DataFrame(dict(self), strict=False)

    def to_arrow(self) -> Any:
        return import_module("pyarrow").table(dict(self))
