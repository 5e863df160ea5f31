from django.contrib.auth.decorators import login_required
from django.shortcuts import render

from shop.stepup import confirmation_required

COFFEES = [
    {"name": "Huila", "notes": "Red apple, caramel, cocoa", "price": 16, "tone": "rust"},
    {"name": "Yirgacheffe", "notes": "Jasmine, lemon, black tea", "price": 19, "tone": "gold"},
    {"name": "Nyeri", "notes": "Blackcurrant, cane sugar", "price": 21, "tone": "moss"},
]


def home(request):
    return render(request, "home.html", {"coffees": COFFEES})


@login_required
def orders(request):
    mine = request.user.orders.order_by("-placed")
    context = {
        "orders": mine,
        "spent": sum(order.total for order in mine),
        "open": sum(order.status != "Delivered" for order in mine),
    }
    return render(request, "orders.html", context)


@login_required
@confirmation_required
def payouts(request):
    return render(request, "payouts.html")
