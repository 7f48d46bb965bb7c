# expected: a wait of 6 h and 8 GPU-hours: Running turned true at 06:00
kind: pytorchjob
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T00:00:01Z'
  object:
    apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: {name: pt, namespace: lab, uid: u-pt, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      pytorchReplicaSpecs:
        Master:
          replicas: 1
          template:
            spec:
              containers:
              - name: pytorch
                resources:
                  limits: {nvidia.com/gpu: '8'}
    status:
      startTime: '2026-03-01T00:00:00Z'
      conditions:
      - {type: Created, status: 'True', lastTransitionTime: '2026-03-01T00:00:00Z'}
- at: '2026-03-01T06:00:00Z'
  object:
    apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: {name: pt, namespace: lab, uid: u-pt, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      pytorchReplicaSpecs:
        Master:
          replicas: 1
          template:
            spec:
              containers:
              - name: pytorch
                resources:
                  limits: {nvidia.com/gpu: '8'}
    status:
      startTime: '2026-03-01T00:00:00Z'
      conditions:
      - {type: Created, status: 'True', lastTransitionTime: '2026-03-01T00:00:00Z'}
      - {type: Running, status: 'True', lastTransitionTime: '2026-03-01T06:00:00Z'}
- at: '2026-03-01T07:00:00Z'
  object:
    apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: {name: pt, namespace: lab, uid: u-pt, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      pytorchReplicaSpecs:
        Master:
          replicas: 1
          template:
            spec:
              containers:
              - name: pytorch
                resources:
                  limits: {nvidia.com/gpu: '8'}
    status:
      startTime: '2026-03-01T00:00:00Z'
      completionTime: '2026-03-01T07:00:00Z'
      conditions:
      - {type: Created, status: 'True', lastTransitionTime: '2026-03-01T00:00:00Z'}
      - {type: Running, status: 'False', lastTransitionTime: '2026-03-01T06:00:00Z'}
      - {type: Succeeded, status: 'True', lastTransitionTime: '2026-03-01T07:00:00Z'}
