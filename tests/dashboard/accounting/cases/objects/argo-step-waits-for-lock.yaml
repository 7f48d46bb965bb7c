# Situation: The only step has waited 6 h for a template-level semaphore. No pod exists.
# After: https://github.com/argoproj/argo-workflows/issues/7620
# Expected: jobs: state queued, or waiting/message naming the lock.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: behind-lock, namespace: oak, uid: fb4da172-20fa-57bd-91a5-16815e2773d4}
spec:
  entrypoint: all
  templates:
  - name: all
    dag:
      tasks:
      - {name: fit, template: fit}
  - name: fit
    synchronization:
      semaphores:
      - configMapKeyRef: {name: limits, key: fits}
    container:
      name: main
      image: registry.example.org/train:1
      resources:
        limits: {cpu: '1', nvidia.com/gpu: '4'}
status:
  phase: Running
  startedAt: '2026-03-10T06:00:00Z'
  progress: 0/1
  synchronization:
    semaphore:
      waiting:
      - semaphore: oak/ConfigMap/limits/fits
        holders: [oak/other/other-1]
  nodes:
    behind-lock:
      id: behind-lock
      name: behind-lock
      displayName: behind-lock
      type: DAG
      templateName: all
      templateScope: local/behind-lock
      phase: Running
      startedAt: '2026-03-10T06:00:00Z'
      finishedAt: null
      children: [behind-lock-111]
    behind-lock-111:
      id: behind-lock-111
      name: behind-lock.fit
      displayName: fit
      type: Pod
      templateName: fit
      templateScope: local/behind-lock
      phase: Pending
      startedAt: '2026-03-10T06:00:00Z'
      finishedAt: null
      message: 'Waiting for oak/ConfigMap/limits/fits lock. Lock status: 0/1'
      synchronizationStatus: {waiting: oak/ConfigMap/limits/fits}
