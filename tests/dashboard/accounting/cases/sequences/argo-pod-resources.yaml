# expected: 16 CPUs and 64Gi (podResources, Argo 4.1)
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
        container: {}
        podResources:
          requests: {cpu: '16', memory: 64Gi}
    status:
      startedAt: '2026-03-01T00:00:00Z'
      phase: Running
      nodes:
        wf: {id: wf, displayName: wf, type: Pod, templateName: t, phase: Running, startedAt: '2026-03-01T00:00:00Z'}
