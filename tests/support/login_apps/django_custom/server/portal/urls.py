from allauth.account.internal.flows.reauthentication import did_recently_reauthenticate
from django.http import JsonResponse
from django.urls import path


def members_only(get_response):
    return lambda request: get_response(request) if request.user.is_authenticated else JsonResponse({}, status=401)


def me(request):
    user = request.user
    return JsonResponse(
        {"user": user.address, "otp": user.is_verified(), "recent": did_recently_reauthenticate(request)}
    )


urlpatterns = [path("", me)]
