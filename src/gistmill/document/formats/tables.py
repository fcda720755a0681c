"""Tell the rows of a data table from those of a layout table."""

from collections import Counter
from collections.abc import Hashable, Sequence

from gistmill.document.document import BlockKind

type Cell = tuple[Hashable, Hashable]
"""The identities of a row and of a cell in it."""


def classify_cells(kinds: Sequence[BlockKind], cells: Sequence[Cell | None]) -> list[BlockKind]:
    """Return `kinds`, with `table_row` for each paragraph in a row of data.

    `cells` has the innermost cell of each block. A row holds data if several of its cells have
    text and none has more than one block. Each cell stays a block of its own.
    """
    block_counts = Counter(filter(None, cells))
    cell_counts = Counter(row for row, _ in block_counts)
    layout_rows = {row for (row, _), count in block_counts.items() if count > 1}
    data_rows = {row for row, count in cell_counts.items() if count > 1} - layout_rows
    return [
        "table_row" if kind == "paragraph" and cell and cell[0] in data_rows else kind
        for kind, cell in zip(kinds, cells, strict=True)
    ]
