"""A look into the files of the tests' own PostgreSQL."""

from pathlib import Path


def database_files_holding(connection, text):
    """The files of the connection's PostgreSQL database that have this text."""
    connection.exec_driver_sql("CHECKPOINT")
    folder = "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
    data, number = connection.exec_driver_sql(folder).one()
    return [file.name for file in Path(data, "base", str(number)).iterdir() if text.encode() in file.read_bytes()]
