# expected: cancelled: Kubeflow Pipelines terminates a run by setting activeDeadlineSeconds to 0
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
      activeDeadlineSeconds: 0
    status:
      startedAt: '2026-03-01T00:00:00Z'
      phase: Failed
      finishedAt: '2026-03-01T01:00:00Z'
      nodes:
        wf: {id: wf, displayName: wf, type: Pod, templateName: t, phase: Failed, startedAt: '2026-03-01T00:00:00Z',
          finishedAt: '2026-03-01T01:00:00Z', message: past its deadline}
