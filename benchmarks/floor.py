"""The least that an endpoint can do: one durable insert, on the same server, libraries and database."""

from fastapi import FastAPI
from pydantic import BaseModel
from sqlalchemy import Column, Integer, MetaData, Table, Text

from app.infra.database import Database
from app.infra.settings import read_settings

rows = Table("floor", MetaData(), Column("id", Integer, primary_key=True), Column("participant", Text))


class Body(BaseModel):
    participant: str


def create_app():
    app, database, insert = FastAPI(), Database(read_settings().database), rows.insert()
    with database.write() as connection:
        rows.create(connection, checkfirst=True)

    @app.post("/floor", status_code=201)
    def store(body: Body) -> Body:
        # SQLite's writers must queue. On PostgreSQL a lone statement commits by itself.
        with database.write() if database.is_sqlite else database.read() as connection:
            connection.execute(insert, {"participant": body.participant})
        return body

    return app
