# expected: a waiting step and 0 GPU-hours: TaskNodeStatus.phase 3 is Queued, 5 is Running
kind: flyte
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T00:01:00Z'
  object:
    apiVersion: flyte.lyft.com/v1alpha1
    kind: FlyteWorkflow
    metadata: {name: fl, namespace: lab, uid: u-fl, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      id: p:d:w
      nodes:
        n0: {id: n0, kind: task, task: k}
    tasks:
      k:
        id: {name: m.fit}
        container:
          resources:
            requests:
            - {name: GPU, value: '8'}
    status:
      phase: 1
      startedAt: '2026-03-01T00:00:00Z'
      nodeStatus:
        n0:
          phase: 2
          startedAt: '2026-03-01T00:00:00Z'
          TaskNodeStatus: {phase: 3}
