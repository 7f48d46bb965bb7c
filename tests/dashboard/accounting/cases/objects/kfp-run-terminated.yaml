# Situation: Someone terminated a pipeline run. Kubeflow Pipelines does that by setting spec.activeDeadlineSeconds
#   to 0 (its GetTerminatePatch), not spec.shutdown.
# After: https://github.com/kubeflow/pipelines/issues/6101
# Expected: jobs: state cancelled. usage: failure_rate null.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: kfp-ended
  namespace: oak
  uid: 192066c3-7b35-5caa-907b-7f6122cb9f81
  labels: {pipeline/runid: d76008d3-2092-56d6-9dfc-4231a79ba205}
  annotations: {pipelines.kubeflow.org/run_name: Nightly fit}
spec:
  entrypoint: all
  templates:
  - name: all
    dag:
      tasks:
      - {name: fit, template: fit}
  - name: fit
    container:
      name: main
      image: registry.example.org/train:1
      resources:
        limits: {cpu: '1', nvidia.com/gpu: '1'}
  activeDeadlineSeconds: 0
status:
  phase: Failed
  startedAt: '2026-03-10T09:00:00Z'
  finishedAt: '2026-03-10T10:00:00Z'
  progress: 0/1
  nodes:
    kfp-ended: {id: kfp-ended, name: kfp-ended, displayName: kfp-ended, type: DAG, templateName: all, templateScope: local/kfp-ended,
      phase: Failed, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T10:00:00Z'}
    kfp-ended-111: {id: kfp-ended-111, name: kfp-ended.fit, displayName: fit, type: Pod, templateName: fit, templateScope: local/kfp-ended,
      phase: Failed, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T10:00:00Z', message: Step exceeded its deadline}
