import numpy as np
import pyarrow as pa
import pytest

from rankfill.files.cells import distinct


@pytest.mark.parametrize("longest", [1, 8, 9, 32, 33])
def test_distinct_cells_of_a_long_column_give_it_back(longest):
    choices = [letter * length for letter in "ab" for length in range(longest + 1)]
    texts = np.random.default_rng(0).choice(choices, 110_000).tolist()
    column = pa.chunked_array([texts[:500], [], ["", ""], texts[500:]], pa.string())[3:]
    cells, codes = distinct(column)
    assert len(cells) == len(set(choices))
    assert cells.take(codes).equals(column)
