"""The rows of a SQL query."""

from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import sqlalchemy as sql

from harness.errors import ConfigError, DataError
from harness.features.columns.notes import abridged
from harness.io.request import Request, batch_rows
from harness.io.sources.location import describe_source


def query_batches(address: str, request: Request) -> Iterator[pd.DataFrame]:
    """Yield in batches the rows that `request` asks of the database at `address`."""
    url = _url(address)
    try:
        engine = sql.create_engine(url, poolclass=sql.NullPool, connect_args=_timeout(url))
        # Nothing is committed, so a query that writes is undone.
        with engine.connect() as connection:
            query = request.settings.query or _only_table(connection)
            options = {"stream_results": True, "no_parameters": True}
            with closing(connection.exec_driver_sql(query, execution_options=options)) as result:
                names = list(result.keys())
                for rows in result.partitions(batch_rows(len(names))):
                    yield pd.DataFrame(map(tuple, rows), columns=names, dtype=object)
    except ImportError as error:
        raise ConfigError(
            f"data.path: {url.drivername} needs the package {error.name}. Install it; "
            "for PostgreSQL that is the extra harness[postgres]."
        ) from None
    except sql.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            cause = cause.replace(secret, "***")
        raise DataError(
            f"Cannot read {describe_source(address)}: {cause.rstrip('.')}. "
            "Check data.path and data.query."
        ) from None


def _url(address: str) -> sql.URL:
    try:
        url = sql.make_url(address)
        if "@" in (url.host or ""):
            raise ValueError  # the driver would quote the rest of the password as a host
    except (sql.exc.ArgumentError, ValueError):
        raise ConfigError(
            "data.path is not a database address like postgresql://user:password@host/name. "
            "Write an @ in the password as %40."
        ) from None
    if url.get_backend_name() == "sqlite":
        path = Path(url.database or "").expanduser().resolve()
        if not path.is_file():
            raise DataError(f"data.path: there is no database file '{url.database}'.")
        # SQLite would fill the rest of a cut-off page with zeros.
        if path.stat().st_size % 512:
            raise DataError(f"data.path: '{url.database}' is cut off, or no SQLite database.")
        return url.set(database=f"file:{quote(str(path))}", query={"mode": "ro", "uri": "true"})
    if url.drivername in ("postgres", "postgresql"):
        driver = "psycopg" if find_spec("psycopg") else "psycopg2"
        return url.set(drivername=f"postgresql+{driver}")
    return url


def _timeout(url: sql.URL) -> dict[str, int]:
    is_settable = url.get_driver_name() in ("psycopg", "psycopg2", "pymysql", "mysqldb")
    return {"connect_timeout": 10} if is_settable and "connect_timeout" not in url.query else {}


def _only_table(connection: sql.Connection) -> str:
    tables = sql.inspect(connection).get_table_names()
    if len(tables) != 1:
        raise ConfigError(
            "Say what to read, such as data.query='select * from NAME'. "
            f"The database has these tables: {abridged(tables, 20) or 'none'}."
        )
    return f"select * from {connection.dialect.identifier_preparer.quote(tables[0])}"
