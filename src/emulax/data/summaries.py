"""Leave out the Total or Mean rows that people add under a table in a spreadsheet."""

import logging
import re
from dataclasses import replace

from emulax.data.table import Table
from emulax.errors import listed

logger = logging.getLogger(__name__)

_SUMMARY = re.compile(
    r"((grand )?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count"
    r"|std|(st|std|standard)\.? ?dev(iation)?)\.?:?",
    re.IGNORECASE,
)


def without_summaries(table: Table) -> Table:
    """A label that also occurs further up, such as a load case called max, is no summary."""
    first, end = next(iter(table.columns.values())), len(table)
    if first.dtype != object:
        return table
    while (
        end > 1
        and _SUMMARY.fullmatch(str(first[end - 1]))
        and first[end - 1] not in first[: end - 1]
    ):
        end -= 1
    if end == len(table):
        return table
    places = (f"{table.where(row)} ({first[row]})" for row in range(end, len(table)))
    logger.warning(f"Left out as summaries of the other rows: {listed(places)}.")
    return replace(table, columns={name: column[:end] for name, column in table.columns.items()})
