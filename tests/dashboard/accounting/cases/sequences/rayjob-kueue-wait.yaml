# expected: started 06:00, a wait of 6 h: it was suspended until then
kind: rayjob
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T00:00:01Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata:
      name: rj
      namespace: lab
      uid: u-rj
      creationTimestamp: '2026-03-01T00:00:00Z'
      labels: {kueue.x-k8s.io/queue-name: team}
    spec:
      suspend: true
      shutdownAfterJobFinishes: true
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
    status: {jobDeploymentStatus: Initializing, startTime: '2026-03-01T00:00:01Z'}
- at: '2026-03-01T00:00:02Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata:
      name: rj
      namespace: lab
      uid: u-rj
      creationTimestamp: '2026-03-01T00:00:00Z'
      labels: {kueue.x-k8s.io/queue-name: team}
    spec:
      suspend: true
      shutdownAfterJobFinishes: true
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
    status: {jobDeploymentStatus: Suspending, startTime: '2026-03-01T00:00:01Z'}
- at: '2026-03-01T00:00:03Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata:
      name: rj
      namespace: lab
      uid: u-rj
      creationTimestamp: '2026-03-01T00:00:00Z'
      labels: {kueue.x-k8s.io/queue-name: team}
    spec:
      suspend: true
      shutdownAfterJobFinishes: true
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
    status: {jobDeploymentStatus: Suspended, startTime: '2026-03-01T00:00:01Z'}
- at: '2026-03-01T06:00:00Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata:
      name: rj
      namespace: lab
      uid: u-rj
      creationTimestamp: '2026-03-01T00:00:00Z'
      labels: {kueue.x-k8s.io/queue-name: team}
    spec:
      suspend: false
      shutdownAfterJobFinishes: true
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
    status: {jobDeploymentStatus: Initializing, startTime: '2026-03-01T06:00:00Z'}
- at: '2026-03-01T07:00:00Z'
  object:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata:
      name: rj
      namespace: lab
      uid: u-rj
      creationTimestamp: '2026-03-01T00:00:00Z'
      labels: {kueue.x-k8s.io/queue-name: team}
    spec:
      suspend: false
      shutdownAfterJobFinishes: true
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
    status: {jobDeploymentStatus: Complete, jobStatus: SUCCEEDED, startTime: '2026-03-01T06:00:00Z', endTime: '2026-03-01T07:00:00Z'}
