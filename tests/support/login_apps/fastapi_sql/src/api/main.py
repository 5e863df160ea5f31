import os
import sqlite3
import time
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI, HTTPException, Request
from starlette.middleware.sessions import SessionMiddleware

WHO = "uid"


def query(statement, *values):
    with closing(sqlite3.connect("app.db")) as db, db:
        db.row_factory = sqlite3.Row
        return db.execute(statement, values).fetchone()


@asynccontextmanager
async def lifespan(app):
    query("create table if not exists users (id integer primary key, email text, role text, password text)")
    query("insert or ignore into users values (7, 'admin@example.test', 'owner', 'x')")
    yield


def build():
    app = FastAPI(lifespan=lifespan)
    app.add_middleware(
        SessionMiddleware, secret_key=os.environ["SESSION_SECRET"], session_cookie="api", https_only=True
    )

    @app.post("/login")
    def login(request: Request, email: str, password: str):
        row = query("select * from users where email = ? and password = ?", email, password)
        request.session[WHO] = str(row["id"])
        request.session["role"] = row["role"]
        request.session["mfa_pending"] = True

    @app.post("/second-factor")
    def second_factor(request: Request):
        request.session["sudo_until"] = time.time() + 300

    @app.get("/")
    def me(request: Request):
        if not (row := query("select * from users where id = ?", request.session.get(WHO))):
            raise HTTPException(401)
        return {"user": row["email"], "session": dict(request.session), "now": time.time()}

    return app
