import pytest

from tenants.env import Env
from tenants.signin import bearer, keys
from tenants.signin.config import OidcConfig
from tests.tenants.signin.scripted import ScriptedProvider


@pytest.fixture
def configure(settings):
    """Sets PORTHOLE_OIDC_* variables, on top of those set earlier in the test."""
    settings.PORTHOLE_URL = "http://testserver"
    values = {}

    def change(**names):
        values.update({f"PORTHOLE_OIDC_{name}": str(value) for name, value in names.items()})
        settings.OIDC = OidcConfig.from_env(Env(values))

    change(CLIENT_ID="porthole", CLIENT_SECRET="secret")
    change(USERNAME_CLAIM="email", GROUPS_CLAIM="groups")
    yield change
    keys.key_ring.cache_clear()
    bearer.accept.cache_clear()


@pytest.fixture
def scripted(configure, db):
    provider = ScriptedProvider()
    configure(ISSUER=provider.issuer)
    yield provider
    provider.close()
