from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from shop import stepup, views

urlpatterns = [
    path("", views.home),
    path("orders", views.orders),
    path("payouts", views.payouts),
    path("confirm", stepup.confirm),
    path("login", LoginView.as_view(template_name="login.html")),
    path("logout", LogoutView.as_view()),
]
