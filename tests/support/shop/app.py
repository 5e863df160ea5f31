"""A small shop to drive: the pages beside this file, and the few routes that need a server."""

import os
from pathlib import Path

from flask import Flask, redirect, request, send_from_directory

app = Flask(__name__)
HERE = Path(__file__).parent


@app.get("/")
def home():
    return "<title>Home</title><h1>Home</h1><a href=/form>Order</a> <a href=/form target=_blank>Order in a new tab</a>"


@app.get("/<name>")
def page(name):
    return ("", 204) if name == "favicon.ico" else send_from_directory(HERE, f"{name}.html")


@app.get("/rows/<int:count>")
def rows(count):
    refund = "this.closest('tr').cells[1].innerText = 'Refunded'"
    row = f'<tr><td>Order {{0}}<td>Paid<td><button onclick="{refund}">Refund</button>'
    return f"<h1>Orders</h1><table>{''.join(map(row.format, range(1, count + 1)))}</table>"


@app.get("/me")
def me():
    return f"<h1>Hello {request.cookies['user']}</h1>" if "user" in request.cookies else redirect("/login?next=/me")


@app.get("/welcome")
def welcome():
    return "<h1>Welcome back</h1>"


@app.get("/debug")
def debug():
    secret = os.environ["SESSION_SECRET"]
    hint = f"<input placeholder='{secret}' style='font-size:20px;position:fixed;inset:200px 0 auto;height:80px'>"
    return f"<body style='margin:0;font-size:40px'><p style='margin:0'>{secret}</p>{hint}"


@app.get("/notes")
def notes():
    return f"<h1>Notes</h1><p>{(HERE / 'notes.txt').read_text()}</p>"


@app.post("/api/explode")
def explode():
    raise ZeroDivisionError("the till is empty")


@app.post("/api/grumble")
def grumble():
    app.logger.error("the receipt printer is offline")
    return "ok"


@app.get("/api/export")
def export():
    return "id,total\n1,12\n", {"Content-Disposition": "attachment; filename=orders.csv"}


app.run(port=int(os.environ["PORT"]))
