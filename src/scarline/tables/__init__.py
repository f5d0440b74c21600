"""Tables as people save them: any separator, decimal commas, titles, empty rows, any date spelling."""

from scarline.tables.files import NoHeaderError, read_sheets, read_text_table
from scarline.tables.table import Table, key
from scarline.tables.times import DateOrder, read_time, read_times

__all__ = [
    "DateOrder",
    "NoHeaderError",
    "Table",
    "key",
    "read_sheets",
    "read_text_table",
    "read_time",
    "read_times",
]
