# expected: 8 GPU-hours: the pod was gated or Pending until 06:00, as seen and as resourcesDuration says
kind: argo
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T00:00:01Z'
  object:
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    metadata: {name: wf, namespace: lab, uid: u-wf, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      entrypoint: t
      templates:
      - name: t
        container:
          resources:
            limits: {nvidia.com/gpu: '8'}
      podMetadata:
        labels: {kueue.x-k8s.io/queue-name: team}
    status:
      startedAt: '2026-03-01T00:00:00Z'
      phase: Running
      nodes:
        wf: {id: wf, displayName: wf, type: Pod, templateName: t, phase: Pending, startedAt: '2026-03-01T00:00:00Z'}
- at: '2026-03-01T06:00:00Z'
  object:
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    metadata: {name: wf, namespace: lab, uid: u-wf, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      entrypoint: t
      templates:
      - name: t
        container:
          resources:
            limits: {nvidia.com/gpu: '8'}
      podMetadata:
        labels: {kueue.x-k8s.io/queue-name: team}
    status:
      startedAt: '2026-03-01T00:00:00Z'
      phase: Running
      nodes:
        wf: {id: wf, displayName: wf, type: Pod, templateName: t, phase: Running, startedAt: '2026-03-01T00:00:00Z'}
- at: '2026-03-01T07:00:00Z'
  object:
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    metadata: {name: wf, namespace: lab, uid: u-wf, creationTimestamp: '2026-03-01T00:00:00Z'}
    spec:
      entrypoint: t
      templates:
      - name: t
        container:
          resources:
            limits: {nvidia.com/gpu: '8'}
      podMetadata:
        labels: {kueue.x-k8s.io/queue-name: team}
    status:
      startedAt: '2026-03-01T00:00:00Z'
      phase: Succeeded
      finishedAt: '2026-03-01T07:00:00Z'
      nodes:
        wf:
          id: wf
          displayName: wf
          type: Pod
          templateName: t
          phase: Succeeded
          startedAt: '2026-03-01T00:00:00Z'
          finishedAt: '2026-03-01T07:00:00Z'
          resourcesDuration: {nvidia.com/gpu: 28800}
