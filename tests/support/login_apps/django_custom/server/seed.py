import django
from django.apps import apps
from django.core.management import call_command

django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)
people = apps.get_model("portal.Person").objects
people.create(address="Owner@example.test", password="x").staticdevice_set.create(name="backup codes")
people.create(address="former@example.test", is_active=False)
