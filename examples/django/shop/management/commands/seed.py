from datetime import date

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management import BaseCommand

ORDERS = {
    "admin@example.test": [
        ("Huila, 250 g", "16.00", "Delivered", date(2026, 1, 12)),
        ("Pour-over kettle", "64.00", "Delivered", date(2026, 2, 3)),
        ("Yirgacheffe, 1 kg", "68.00", "Delivered", date(2026, 2, 24)),
        ("Paper filters, 200", "9.50", "Shipped", date(2026, 3, 9)),
        ("Hand grinder", "118.00", "Shipped", date(2026, 3, 14)),
        ("Nyeri, 250 g", "21.00", "Roasting", date(2026, 3, 18)),
    ],
    "member@example.test": [
        ("Huila, 1 kg", "56.00", "Delivered", date(2026, 2, 17)),
        ("Yirgacheffe, 250 g", "19.00", "Roasting", date(2026, 3, 17)),
    ],
}


class Command(BaseCommand):
    help = "Create the example's users and their orders. Safe to repeat."

    def handle(self, **options):
        password = make_password("devkit-example")
        for email, orders in ORDERS.items():
            details = {"email": email, "password": password, "is_staff": email.startswith("admin@")}
            user, _ = User.objects.get_or_create(username=email, defaults=details)
            for item, total, status, placed in orders:
                user.orders.get_or_create(item=item, total=total, status=status, placed=placed)
        self.stdout.write(f"Seeded {', '.join(ORDERS)}")
