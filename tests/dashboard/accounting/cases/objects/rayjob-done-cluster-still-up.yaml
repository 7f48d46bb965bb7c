# Situation: A RayJob ran for 1 h and ended 9 h ago. shutdownAfterJobFinishes is unset (the default, false), so its
#   8-GPU RayCluster still runs.
# After: https://github.com/ray-project/kuberay/issues/1101
# Expected: usage: gpu_hours about 80 and growing. The running cluster is findable (kind=raycluster&state=running),
#   or the RayJob's row says that it still holds 8 GPUs.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: left-up, namespace: oak, uid: 540d46bf-351d-5794-af41-7eb961137a42}
spec:
  entrypoint: python fit.py
  rayClusterSpec:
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
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      template:
        spec:
          containers:
          - name: ray-worker
            image: registry.example.org/train:1
            resources:
              limits: {cpu: '1', nvidia.com/gpu: '4'}
status: {jobDeploymentStatus: Complete, jobStatus: SUCCEEDED, succeeded: 1, rayClusterName: left-up-q4w9z, startTime: '2026-03-10T02:00:00Z',
  endTime: '2026-03-10T03:00:00Z'}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: left-up-q4w9z
  namespace: oak
  uid: 6907db9d-04dd-5e4b-b3a4-2234821c69ee
  ownerReferences:
  - {apiVersion: ray.io/v1, kind: RayJob, name: left-up, uid: 540d46bf-351d-5794-af41-7eb961137a42, controller: true}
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
    replicas: 2
    minReplicas: 2
    maxReplicas: 2
    template:
      spec:
        containers:
        - name: ray-worker
          image: registry.example.org/train:1
          resources:
            limits: {cpu: '1', nvidia.com/gpu: '4'}
status:
  state: ready
  stateTransitionTimes: {ready: '2026-03-10T02:00:00Z'}
  conditions:
  - {type: HeadPodReady, status: 'True', lastTransitionTime: '2026-03-10T02:00:00Z', reason: HeadPodRunningAndReady, message: ''}
  - {type: RayClusterProvisioned, status: 'True', lastTransitionTime: '2026-03-10T02:00:00Z', reason: AllPodRunningAndReadyFirstTime,
    message: ''}
  desiredGPU: '8'
  readyWorkerReplicas: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: left-up-q4w9z-gpu-worker-a
  namespace: oak
  uid: 6dd99a74-52e0-5e63-ba2d-955d1553fd6b
  labels: {ray.io/cluster: left-up-q4w9z}
  annotations: {log.case.test/ray-worker: 'idle

      '}
  ownerReferences:
  - {apiVersion: ray.io/v1, kind: RayCluster, name: left-up-q4w9z, uid: 6907db9d-04dd-5e4b-b3a4-2234821c69ee, controller: true}
spec:
  restartPolicy: Never
  containers:
  - name: ray-worker
    image: registry.example.org/train:1
    resources:
      limits: {cpu: '1', nvidia.com/gpu: '4'}
  nodeName: case-node
status:
  phase: Running
  containerStatuses:
  - name: ray-worker
    image: registry.example.org/train:1
    imageID: ''
    ready: true
    restartCount: 0
    state:
      running: {startedAt: '2026-03-10T02:00:00Z'}
