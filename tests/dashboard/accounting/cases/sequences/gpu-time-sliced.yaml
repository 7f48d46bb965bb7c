# expected: 1 device, or unknown; not a known 0
kind: pytorchjob
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T00:00:00Z'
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
                  limits: {nvidia.com/gpu.shared: '1'}
    status:
      startTime: '2026-03-01T00:00:00Z'
      conditions:
      - {type: Created, status: 'True', lastTransitionTime: '2026-03-01T00:00:00Z'}
      - {type: Running, status: 'True', lastTransitionTime: '2026-03-01T00:00:00Z'}
