"""Input as users hold it, checked and turned into clean arrays."""

from svmforms.data.dataset import Data, Task, read_data, read_labels, require_aligned
from svmforms.data.extras import Extras
from svmforms.data.numbers import (
    column_names,
    read_matrix,
    read_numbers,
    read_queries,
    read_vector,
    read_weights,
)

__all__ = [
    "Data",
    "Extras",
    "Task",
    "column_names",
    "read_data",
    "read_labels",
    "read_matrix",
    "read_numbers",
    "read_queries",
    "read_vector",
    "read_weights",
    "require_aligned",
]
