"""Print tables in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable

from gistmill.reports.tables import Table


def print_table(table: Table) -> None:
    """Print `table`, with its title and footnotes, to stdout."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000  # do not wrap redirected output
    columns = [
        Column(
            name, justify="left" if index < table.label_column_count else "right", overflow="fold"
        )
        for index, name in enumerate(table.header)
    ]
    rich_table = RichTable(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in table.rows:
        rich_table.add_row(*row)
    console.print(table.title, style="bold")
    console.print(rich_table)
    for footnote in table.footnotes:
        console.print(footnote)
