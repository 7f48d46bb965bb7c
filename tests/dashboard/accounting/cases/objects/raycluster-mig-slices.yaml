# Situation: Three workers have each held one nvidia.com/mig-3g.40gb for 4 h. Default settings.
# After: https://github.com/ray-project/kuberay/issues/3925
# Expected: jobs: gpus 3 (as KubeRay counts), a fraction, or null; not 0. usage: gpu_hours above 0, or
#   unknown_demand 1.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: sliced, namespace: oak, uid: 7f755eea-9089-57c1-be03-8210b05b2e1b}
spec:
  headGroupSpec:
    template:
      spec:
        containers:
        - name: ray-head
          image: registry.example.org/train:1
          resources:
            limits: {cpu: '1'}
  workerGroupSpecs:
  - groupName: gpu
    replicas: 3
    minReplicas: 3
    maxReplicas: 3
    template:
      spec:
        containers:
        - name: ray-worker
          image: registry.example.org/train:1
          resources:
            limits: {cpu: '1', nvidia.com/mig-3g.40gb: '1'}
status:
  state: ready
  stateTransitionTimes: {ready: '2026-03-10T08:00:00Z'}
  conditions:
  - {type: HeadPodReady, status: 'True', lastTransitionTime: '2026-03-10T08:00:00Z', reason: HeadPodRunningAndReady, message: ''}
  - {type: RayClusterProvisioned, status: 'True', lastTransitionTime: '2026-03-10T08:00:00Z', reason: AllPodRunningAndReadyFirstTime,
    message: ''}
  desiredGPU: '3'
