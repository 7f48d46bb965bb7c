# expected: incomplete=False: every change was seen
kind: raycluster
now: '2026-03-01T01:00:00Z'
seen:
- at: '2026-03-01T00:01:00Z'
  object:
    apiVersion: ray.io/v1
    kind: RayCluster
    metadata: {name: rc, namespace: lab, uid: u-rc, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      headGroupSpec:
        template:
          spec:
            containers:
            - name: work
              resources:
                requests: {cpu: '1'}
      workerGroupSpecs:
      - groupName: g
        replicas: 2
        minReplicas: 0
        maxReplicas: 8
        template:
          spec:
            containers:
            - name: work
              resources:
                limits: {nvidia.com/gpu: '4'}
    status:
      conditions:
      - {type: HeadPodReady, status: 'True', lastTransitionTime: '2026-03-01T00:01:00Z'}
      - {type: RayClusterProvisioned, status: 'False', lastTransitionTime: '2026-03-01T00:00:00Z'}
- at: '2026-03-01T00:03:00Z'
  object:
    apiVersion: ray.io/v1
    kind: RayCluster
    metadata: {name: rc, namespace: lab, uid: u-rc, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      headGroupSpec:
        template:
          spec:
            containers:
            - name: work
              resources:
                requests: {cpu: '1'}
      workerGroupSpecs:
      - groupName: g
        replicas: 2
        minReplicas: 0
        maxReplicas: 8
        template:
          spec:
            containers:
            - name: work
              resources:
                limits: {nvidia.com/gpu: '4'}
    status:
      conditions:
      - {type: HeadPodReady, status: 'True', lastTransitionTime: '2026-03-01T00:01:00Z'}
      - {type: RayClusterProvisioned, status: 'True', lastTransitionTime: '2026-03-01T00:03:00Z'}
