# expected: 8 GPUs still held at 12:00 (96 GPU-hours): shutdownAfterJobFinishes is off by default
kind: rayjob
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T00:01:00Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: kept, namespace: lab, uid: u-kept, creationTimestamp: '2026-03-01T00:00:00Z'}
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
    status: {jobDeploymentStatus: Running, startTime: '2026-03-01T00:00:00Z'}
- at: '2026-03-01T01:00:00Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata: {name: kept, namespace: lab, uid: u-kept, creationTimestamp: '2026-03-01T00:00:00Z'}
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
    status: {jobDeploymentStatus: Complete, jobStatus: SUCCEEDED, startTime: '2026-03-01T00:00:00Z', endTime: '2026-03-01T01:00:00Z'}
