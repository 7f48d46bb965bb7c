# expected: not started and 0 GPU-hours: no pod has a node
kind: rayjob
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T00:01:00Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: un, namespace: lab, uid: u-un, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      rayClusterSpec:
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
      jobDeploymentStatus: Initializing
      startTime: '2026-03-01T00:00:00Z'
      rayClusterStatus:
        conditions:
        - {type: HeadPodReady, status: 'False', lastTransitionTime: '2026-03-01T00:00:00Z', reason: Unknown}
