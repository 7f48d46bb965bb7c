# docs/installing.md walks through an install. deploy/examples has complete values.

image:
  # Required: where you pushed the image built from the Dockerfile.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: the address that people open, with its path prefix if it has one.
url: ""

# These mean what kube-apiserver's --oidc-* flags mean. See docs/oidc.md.
oidc:
  issuer: ""
  clientId: ""
  usernameClaim: ""
  usernamePrefix: ""
  groupsClaim: ""
  groupsPrefix: ""

impersonation:
  # Required: how manifests, pods and logs are read for a viewer.
  #   constrained  As the viewer, and only reads. Needs Kubernetes 1.36.
  #   classic      As the viewer. This right equals cluster-admin.
  #   off          As Porthole, after an access review. The audit log does not name the viewer.
  mode: ""
  # Only these groups may be impersonated. Live reads fail for a person who has any other.
  groups: []

# Keys of Secrets that you create in the release's namespace.
secrets:
  databaseUrl: {name: porthole, key: database-url}
  redisUrl: {name: porthole, key: redis-url}
  secretKey: {name: porthole, key: secret-key}
  # null for a public client, with PORTHOLE_OIDC_CLIENT_AUTH: none in `settings`.
  oidcClientSecret: {name: porthole, key: oidc-client-secret}

# Anything else from docs/settings.md, such as PORTHOLE_HISTORY_DAYS: 30.
settings: {}

# File name -> content, mounted under /etc/porthole: a CA bundle, an alias file.
files: {}

# Rights for people who have none yet. They also work in kubectl if the API server accepts these
# names. Whoever can read a FlyteWorkflow can read its inputs.
access:
  # Jobs, pods and local queues: [{namespaces: [vision], groups: [ml-vision], users: []}].
  # The namespaces must exist. "*" means all.
  viewers: []
  # Whether viewers may read pod logs.
  viewerLogs: true
  # Cluster queues, cohorts and flavors.
  queueViewers: {groups: [], users: []}
  # All that Porthole caches, in every namespace: what the audit needs. No logs.
  auditors: {groups: [], users: []}

# Only the ServiceAccount and the roles, for a Porthole that runs outside the cluster.
rbacOnly: false

web:
  replicas: 2
  processes: 2
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 1Gi}

# For each of two Deployments: `worker` follows the cluster, and `tasks` runs everything else.
worker:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 2Gi}

beat:
  resources:
    requests: {cpu: 10m, memory: 192Mi}
    limits: {memory: 512Mi}

# The Ingress and the Route take their host and path from `url`.
ingress:
  enabled: false
  className: ""
  annotations: {}
  # Leave empty where the load balancer holds the certificate.
  tlsSecretName: ""

# An OpenShift Route with edge termination.
route:
  enabled: false
  annotations: {}

# Web and worker pods serve metrics on port 9090, which no Service exposes.
podMonitor:
  enabled: false
  labels: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may open the pages. Empty means any.
  webFrom: []
  # Peers that may read the metrics. Empty means none.
  metricsFrom: []
  # Egress rules. Empty means any. Allow DNS, the API server, the provider, PostgreSQL and Redis.
  egress: []

# No user ID is set, so the image's own or OpenShift's applies.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

# For every pod.
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
