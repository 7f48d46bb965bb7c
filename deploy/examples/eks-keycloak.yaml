# EKS whose API server trusts no OIDC issuer, and Flyte users who have no RBAC yet.
# The bindings below then count in Porthole only, as nobody can present these names to kubectl.
image:
  repository: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/porthole
url: https://porthole.example.org

oidc:
  issuer: https://keycloak.example.org/realms/ml
  clientId: porthole
  usernameClaim: email
  groupsClaim: groups
  # So that no name from Keycloak can equal an IAM name that already has rights.
  usernamePrefix: "keycloak:"
  groupsPrefix: "keycloak:"

impersonation:
  mode: "off"

access:
  # Whoever can read a FlyteWorkflow can read its inputs.
  viewers:
    - groups: ["keycloak:/ml/vision"]
      namespaces: [vision-development, vision-production]
    - groups: ["keycloak:/ml/speech"]
      namespaces: [speech-development]
  auditors:
    groups: ["keycloak:/ml/platform"]

ingress:
  enabled: true
  className: alb
  annotations:
    alb.ingress.kubernetes.io/scheme: internal
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'
    alb.ingress.kubernetes.io/healthcheck-path: /readyz
