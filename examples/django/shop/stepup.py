"""Sensitive pages ask people to confirm who they are, even when they are signed in."""

import time
from functools import wraps

from django.contrib.auth.decorators import login_required
from django.shortcuts import redirect, render

GOOD_FOR = 10 * 60


def grant(request):
    request.session["confirmed_at"] = time.time()


def confirmation_required(view):
    @wraps(view)
    def guarded(request):
        if time.time() - request.session.get("confirmed_at", 0) > GOOD_FOR:
            return redirect("/confirm")
        return view(request)

    return guarded


@login_required
def confirm(request):
    if request.method == "POST" and request.user.check_password(request.POST.get("password", "")):
        grant(request)
        return redirect("/payouts")
    return render(request, "confirm.html", {"wrong": request.method == "POST"})
