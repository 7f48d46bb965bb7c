"""The resources that only the ownership pages care about."""

from tenants.kube.resources import Resource

QUOTAS = Resource("", "resourcequotas", "ResourceQuota", ("v1",))
POLICIES = Resource(
    "security.istio.io", "authorizationpolicies", "AuthorizationPolicy", ("v1", "v1beta1")
)
SECRETS = Resource("", "secrets", "Secret", ("v1",))
CONFIG_MAPS = Resource("", "configmaps", "ConfigMap", ("v1",))
