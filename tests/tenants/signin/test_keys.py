from types import SimpleNamespace

import jwt
import pytest

from tenants.signin import keys
from tenants.signin.transport import ProviderUnavailable
from tests.tenants.signin.scripted import new_key


@pytest.fixture
def world():
    world = SimpleNamespace(now=0, published=["old"], loads=0)

    def load():
        world.loads += 1
        if world.published is None:
            raise ProviderUnavailable("down")
        return world.published

    world.ring = keys.KeyRing(load, lambda: world.now)
    assert world.ring.current() == ["old"]
    return world


def test_a_withdrawn_key_goes_when_the_ring_is_renewed(world):
    world.published = ["new"]
    assert world.ring.current() == ["old"]
    world.now += keys.FRESH_SECONDS
    assert world.ring.current() == ["new"]


def test_refetches_are_paced(world):
    for _ in range(20):
        world.ring.refetch()
    assert world.loads == 2
    world.now += keys.REFETCH_PAUSE_SECONDS
    world.published = ["new"]
    assert world.ring.refetch() == ["new"]


def test_keys_outlast_an_outage_but_not_for_ever(world):
    world.published = None
    world.now += keys.FRESH_SECONDS
    assert [world.ring.current() for _ in range(5)] == [["old"]] * 5
    assert world.loads == 2

    world.now += keys.USABLE_SECONDS
    with pytest.raises(ProviderUnavailable, match="down"):
        world.ring.current()

    world.published = ["new"]
    world.now += keys.FAILURE_PAUSE_SECONDS
    assert world.ring.current() == world.ring.refetch() == ["new"]


def test_only_public_signing_keys_are_taken():
    good = jwt.algorithms.ECAlgorithm.to_jwk(new_key().public_key(), True)
    others = [
        {"kty": "oct", "k": "c2VjcmV0"},
        {"kty": "RSA", "n": 7, "e": []},
        {"kty": "EC"},
        good | {"use": "enc"},
        "text",
    ]
    found = keys.signing_keys({"keys": [*others, good | {"kid": "good"}]})
    assert [key.key_id for key in found] == ["good"]
