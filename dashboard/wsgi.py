import os
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")

django_application = get_wsgi_application()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Work behind any proxy, whether or not it strips the path prefix or reports the scheme."""
    prefix, path = settings.FORCE_SCRIPT_NAME, environ.get("PATH_INFO", "")
    if prefix and f"{path}/".startswith(f"{prefix}/"):
        environ["PATH_INFO"] = path.removeprefix(prefix) or "/"
    if settings.PORTHOLE_URL.startswith("https:"):
        plain = environ.get("HTTP_X_FORWARDED_PROTO", "").split(",")[0].strip() == "http"
        environ["wsgi.url_scheme"] = "http" if plain else "https"
    return django_application(environ, start_response)
