# expected: 16 CPUs and 64Gi: with no request anywhere, the pod's limits become its requests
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
                resources: {}
              resources:
                limits: {cpu: '16', memory: 64Gi}
    status:
      startTime: '2026-03-01T00:00:00Z'
      conditions:
      - {type: Created, status: 'True', lastTransitionTime: '2026-03-01T00:00:00Z'}
      - {type: Running, status: 'True', lastTransitionTime: '2026-03-01T00:00:00Z'}
