from ccfexp.data.logs import LogReader
from ccfexp.tables.settings import Columns, Spelling


def reader(columns=None, **spelling):
    return LogReader(Columns(**columns or {}), Spelling(**spelling), "dataset.")


def saved(folder, content, name="log.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def rows_of(source, log_reader=None):
    rows = (log_reader or reader()).interactions(source)
    return (rows.assign(time=rows.time.rank()) if "time" in rows else rows).values.tolist()
