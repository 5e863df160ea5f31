#!/bin/sh
# Only this script knows the folder, the key and the settings.
cd server
export FROM_THE_SCRIPT=known-to-the-script-alone
[ -e portal.sqlite3 ] || DJANGO_SETTINGS_MODULE=portal.local python seed.py
exec python manage.py runserver --settings=portal.local --noreload --skip-checks "$PORT"
