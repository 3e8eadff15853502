"""Users' files: what their cells mean as a matrix, and writing results."""

from rankfill.files.long import as_labels, read_long, read_pairs, starts_with_labels
from rankfill.files.sheet import Sheet, check_output, write_csv
from rankfill.files.wide import WideTable

__all__ = [
    "Sheet",
    "WideTable",
    "as_labels",
    "check_output",
    "read_long",
    "read_pairs",
    "starts_with_labels",
    "write_csv",
]
