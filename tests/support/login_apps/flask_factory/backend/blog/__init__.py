import os
import uuid

import flask_login
from flask import Flask
from only_in_the_virtualenv import SECRET
from sqlalchemy import create_engine, orm


class Base(orm.DeclarativeBase):
    pass


class User(flask_login.UserMixin, Base):
    __tablename__ = "users"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    email: orm.Mapped[str]
    login_key: orm.Mapped[str] = orm.mapped_column(default=lambda: uuid.uuid4().hex)

    def get_id(self):
        return self.login_key


def create_app(mode):
    app = Flask(__name__)
    app.config.update(SECRET_KEY=SECRET, SESSION_COOKIE_NAME=f"blog_{mode}", SESSION_PROTECTION="strong")
    is_new, engine = not os.path.exists("blog.db"), create_engine("sqlite:///blog.db")
    if is_new:
        Base.metadata.create_all(engine)
        with orm.Session(engine) as db, db.begin():
            db.add_all(User(email=f"writer{number}@example.test") for number in range(300))

    @flask_login.LoginManager(app).user_loader
    def load(key):
        with orm.Session(engine) as db:
            return db.query(User).filter_by(login_key=key).first()

    @app.get("/")
    @flask_login.fresh_login_required
    def me():
        return {"user": flask_login.current_user.email}

    return app
