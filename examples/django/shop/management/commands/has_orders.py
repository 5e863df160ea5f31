import os

from django.core.management import BaseCommand, CommandError
from shop.models import Order


class Command(BaseCommand):
    help = "A preflight check: the user in DEVKIT_EMAIL has orders to look at."

    def handle(self, **options):
        email = os.environ.get("DEVKIT_EMAIL", "")
        count = Order.objects.filter(customer__email__iexact=email).count()
        if not count:
            raise CommandError(f"{email} has no orders")
        self.stdout.write(f"{email} has {count} orders")
