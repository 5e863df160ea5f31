import os

SECRET_KEY = os.environ["FROM_THE_SCRIPT"]
DEBUG = True
ROOT_URLCONF = "portal.urls"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django_otp",
    "django_otp.plugins.otp_static",
    "allauth",
    "allauth.account",
    "portal",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_otp.middleware.OTPMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "portal.urls.members_only",
]
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.BaseBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_USER_MODEL = "portal.Person"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_SIGNUP_FIELDS = ["email*"]
ACCOUNT_LOGIN_METHODS = {"email"}
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "portal.sqlite3"}}
MIGRATION_MODULES = dict.fromkeys(["auth", "contenttypes", "otp_static", "account"])
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
SESSION_COOKIE_NAME = "portal"
SESSION_COOKIE_AGE = 900
SESSION_COOKIE_SECURE = True
SESSION_COOKIE_DOMAIN = ".portal.example"
print("settings loaded")
