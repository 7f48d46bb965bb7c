# expected: steps named prepare, train and score
kind: argo
now: '2026-03-01T12:00:00Z'
seen:
- at: '2026-03-01T01:00:00Z'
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
    status:
      startedAt: '2026-03-01T00:00:00Z'
      phase: Running
      nodes:
        wf-0: {name: wf.root.prepare.executor, displayName: executor, type: Pod, templateName: t, phase: Running,
          startedAt: '2026-03-01T00:00:00Z'}
        wf-1: {name: wf.root.train.executor, displayName: executor, type: Pod, templateName: t, phase: Running,
          startedAt: '2026-03-01T00:00:00Z'}
        wf-2: {name: wf.root.score.executor, displayName: executor, type: Pod, templateName: t, phase: Running,
          startedAt: '2026-03-01T00:00:00Z'}
