"""Run a model's SQL on a frame. PostgreSQL is used if FOLDWISE_POSTGRES has a connection string."""

import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd

POSTGRES = os.environ.get("FOLDWISE_POSTGRES")
DIALECTS = ["sqlite", "duckdb", *["postgres"] * bool(POSTGRES)]
ERRORS = (sqlite3.Error, duckdb.Error)
if POSTGRES:
    import psycopg

    ERRORS += (psycopg.Error,)
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def _name(text):
    return '"' + text.replace('"', '""') + '"'


def database(dialect, frame, table="data"):
    """Open a database whose temporary table holds a frame, with NULL for a missing cell."""
    columns = ", ".join(f"{_name(name)} {_TYPES.get(frame[name].dtype.kind, 'TEXT')}" for name in frame)
    connect = {"sqlite": sqlite3.connect, "duckdb": duckdb.connect}.get(dialect)
    connection = (
        connect(":memory:") if connect else psycopg.connect(POSTGRES, autocommit=True, options="-c jit=off")
    )
    connection.execute(f"CREATE TEMPORARY TABLE {_name(table)} ({columns})")
    plain = frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), "str")).astype(object)
    rows = plain.where(frame.notna(), None).to_numpy().tolist()
    if dialect == "postgres":
        with connection.cursor().copy(f"COPY {_name(table)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    elif dialect == "duckdb":
        connection.execute("SET threads = 2")
        connection.register("frame", frame)
        connection.execute(f"INSERT INTO {_name(table)} SELECT * FROM frame")
    else:
        connection.executemany(f"INSERT INTO {_name(table)} VALUES ({','.join('?' * frame.shape[1])})", rows)
    return closing(connection)


def result(connection, query):
    cursor = connection.execute(query)
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def assert_predicts_alike(model, frame, dialects=DIALECTS):
    """The query gives `predict`'s columns, labels and numbers."""
    expected = model.apply(model.encode(frame)).columns(model.target.task)
    for dialect in dialects:
        with database(dialect, frame.assign(key=range(len(frame))), 'the "rows"') as connection:
            found = result(connection, model.to_sql(table='the "rows"', dialect=dialect, id="key"))
        found = found.set_index("key").sort_index()
        assert list(found) == list(expected)
        for name, values in expected.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(found[name], values, rtol=1e-11, atol=1e-8, err_msg=dialect)
            else:
                assert found[name].tolist() == values.tolist(), dialect
