"""Django's settings, read from the environment. docs/settings.md describes each variable."""

import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dashboard.config import storage
from dashboard.config.clusters import ClustersConfig
from dashboard.config.clusters_file import read_clusters
from dashboard.job_page.config import LinksConfig
from dashboard.jobs.config import JobsConfig
from dashboard.jobs.kinds_file import read_kinds
from dashboard.jobs.ledger.config import LedgerConfig
from dashboard.kinds import KINDS
from dashboard.measured.config import MeasuredConfig
from dashboard.notifications.config import MailConfig
from dashboard.ops.monitoring import logs
from dashboard.ownership.config import OwnershipConfig
from dashboard.queues.config import QueuesConfig
from tenants.env import Env, is_loopback
from tenants.signin import config as signin

env = Env()
KNOWN_SETTINGS = env.asked  # so that `porthole doctor` can point out misspelt ones

env.flag("ALLOW_HTTP")  # checked even when the URL does not need it
PORTHOLE_URL = env.url("URL", "http://127.0.0.1:8000", http_opt_in="ALLOW_HTTP").rstrip("/")
KINDS.update(read_kinds(env, "KINDS_FILE"))


def read_cluster_settings(env: Env) -> dict[str, Any]:
    """Those of which the clusters file can give a cluster its own."""
    return {
        "IMPERSONATE": env.flag("IMPERSONATE", True),
        "SWEEP_NAMESPACES": env.flag("SWEEP_NAMESPACES"),
        "OIDC": signin.OidcConfig.from_env(env),
        "JOBS": JobsConfig.from_env(env),
        "JOB_LINKS": LinksConfig.from_env(env),
        "QUEUES": QueuesConfig.from_env(env),
        "OWNERSHIP": OwnershipConfig.from_env(env),
        "MEASURED": MeasuredConfig.from_env(env),
    }


common = read_cluster_settings(env)
IMPERSONATE: bool = common["IMPERSONATE"]
SWEEP_NAMESPACES: bool = common["SWEEP_NAMESPACES"]
OIDC: signin.OidcConfig = common["OIDC"]
JOBS: JobsConfig = common["JOBS"]
JOB_LINKS: LinksConfig = common["JOB_LINKS"]
QUEUES: QueuesConfig = common["QUEUES"]
OWNERSHIP: OwnershipConfig = common["OWNERSHIP"]
MEASURED: MeasuredConfig = common["MEASURED"]
MAIL = MailConfig.from_env(env)
CLUSTERS = ClustersConfig.from_env(env, read_clusters(env, read_cluster_settings))
LEDGER = LedgerConfig.from_env(env, JOBS, [one.name for one in CLUSTERS.served])

DATA_DIR = storage.data_dir(env)
SECRET_KEY = storage.secret_key(env)
DATABASES = {"default": storage.database(env)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = storage.redis_url(env)
REDIS_PREFIX = "porthole:"
CACHES = {"default": {"BACKEND": "tenants.cache.JsonCache"}}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "tenants",
    "dashboard.jobs",
    "dashboard.jobs.failures",
    "dashboard.jobs.ledger",
    "dashboard.nodes",
    "dashboard.queues",
    "dashboard.accounting",
    "dashboard.measured",
    "dashboard.fleet",
    "dashboard.notifications",
    "dashboard.ownership",
    "dashboard.teams",
    "dashboard.ui",
    "dashboard.ops.monitoring",
    *("allauth", "allauth.account", "allauth.socialaccount"),
    "tenants.signin",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "ninja",
]
MIDDLEWARE = [
    "dashboard.ops.monitoring.metrics.time_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "dashboard.middleware.protective_headers",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "dashboard.middleware.ViewerMiddleware",
]
WATCHES = "dashboard.watches.SOURCES"
ROOT_URLCONF = "dashboard.urls"
WSGI_APPLICATION = "dashboard.wsgi.application"
USE_I18N = False
TIME_ZONE = "UTC"

# allauth runs the code flow only. No Django user exists, so no backend can sign one in.
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.BaseBackend"]
LOGIN_URL = "sign-in"
SESSION_ENGINE = "tenants.signin.session_store"
SESSION_COOKIE_AGE = max(OIDC.session_seconds, 600)  # time to finish signing in
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_UNIQUE_EMAIL = False
SOCIALACCOUNT_ONLY = True
SOCIALACCOUNT_ADAPTER = "tenants.signin.flow.SocialAccountAdapter"

# The wheel carries these folders inside the package; a checkout has them beside it.
package = Path(__file__).parent
assets = package if (package / "templates").is_dir() else package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "dashboard.sections.header",
            ]
        },
    }
]
STATICFILES_DIRS = [assets / "static"]
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step

public = urlsplit(PORTHOLE_URL)
if public.query or public.fragment or public.username:
    env.refuse("URL", "must hold only a scheme, a host and perhaps a path.")
FORCE_SCRIPT_NAME = public.path or None
STATIC_URL = f"{public.path}/static/"
host = public.hostname or ""
ALLOWED_HOSTS = [f"[{host}]" if ":" in host else host, *env.words("ALLOWED_HOSTS")]
if is_loopback(PORTHOLE_URL):
    ALLOWED_HOSTS += ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [f"{public.scheme}://{public.netloc}"]

# Own names and path, since Porthole may share a host with Kubeflow or another Django site.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "porthole_session", "porthole_csrf"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{public.path}/"
CSRF_COOKIE_HTTPONLY = True
if public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = public.netloc
    SECURE_REDIRECT_EXEMPT = [r"(^|/)(healthz|readyz)$"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # Under a path prefix the host is someone else's, and its subdomains are not ours to bind.
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = not public.path
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"] if public.path else []

CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://", 1)
if REDIS_URL.startswith("unix://"):
    CELERY_BROKER_URL = CELERY_BROKER_URL.replace("?db=", "?virtual_host=")
if REDIS_URL.startswith("rediss://"):
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
CELERY_BROKER_TRANSPORT_OPTIONS = {"global_keyprefix": REDIS_PREFIX, "socket_connect_timeout": 2}

LOGGING = logs.configuration(env)
