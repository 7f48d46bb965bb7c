# Resources by API group. A test keeps this equal to dashboard/rights.py.

# Listed and watched, to fill the cache.
followed:
  "": [namespaces, nodes, pods, resourcequotas]
  rbac.authorization.k8s.io: [clusterrolebindings, clusterroles, rolebindings, roles]
  workload.codeflare.dev: [appwrappers]
  mcad.ibm.com: [appwrappers]
  flyte.lyft.com: [flyteworkflows]
  argoproj.io: [workflows]
  kubeflow.org: [notebooks, profiles, pytorchjobs]
  ray.io: [rayclusters, rayjobs]
  kueue.x-k8s.io: [clusterqueues, cohorts, localqueues, resourceflavors, workloads]
  security.istio.io: [authorizationpolicies]

# Read on a viewer's behalf, by verb.
live:
  get:
    "": [pods, pods/log]
    workload.codeflare.dev: [appwrappers]
    mcad.ibm.com: [appwrappers]
    flyte.lyft.com: [flyteworkflows]
    argoproj.io: [workflows]
    kubeflow.org: [notebooks, pytorchjobs]
    ray.io: [rayclusters, rayjobs]
    visibility.kueue.x-k8s.io: [localqueues/pendingworkloads]
  list:
    "": [events]
