# Situation: A 4-GPU step was Pending for 6 h and ran for 1 h. A node's startedAt is when its pod was created.
#   resourcesDuration (which Argo's source takes from container times) and the pod tell the real run.
# After: https://github.com/argoproj/argo-workflows/issues/14936
# Expected: usage: gpu_hours 4.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: late-start, namespace: oak, uid: 85ebd97a-3f6e-50f1-b0e7-879882a0dfc3}
spec:
  entrypoint: fit
  templates:
  - name: fit
    container:
      name: main
      image: registry.example.org/train:1
      resources:
        limits: {cpu: '1', nvidia.com/gpu: '4'}
status:
  phase: Succeeded
  startedAt: '2026-03-10T04:00:00Z'
  finishedAt: '2026-03-10T11:00:00Z'
  progress: 1/1
  resourcesDuration: {cpu: 3600, nvidia.com/gpu: 14400}
  nodes:
    late-start:
      id: late-start
      name: late-start
      displayName: late-start
      type: Pod
      templateName: fit
      templateScope: local/late-start
      phase: Succeeded
      startedAt: '2026-03-10T04:00:00Z'
      finishedAt: '2026-03-10T11:00:00Z'
      resourcesDuration: {cpu: 3600, nvidia.com/gpu: 14400}
---
apiVersion: v1
kind: Pod
metadata:
  name: late-start
  namespace: oak
  uid: 12dac1a8-45d9-5baa-b925-1bd0192b5b56
  labels: {workflows.argoproj.io/workflow: late-start}
  annotations: {log.case.test/main: 'done

      '}
  ownerReferences:
  - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: late-start, uid: 85ebd97a-3f6e-50f1-b0e7-879882a0dfc3, controller: true}
spec:
  restartPolicy: Never
  containers:
  - name: wait
    image: registry.example.org/train:1
    resources:
      limits: {cpu: '1'}
  - name: main
    image: registry.example.org/train:1
    resources:
      limits: {cpu: '1', nvidia.com/gpu: '4'}
  nodeName: case-node
status:
  phase: Succeeded
  containerStatuses:
  - name: wait
    image: registry.example.org/train:1
    imageID: ''
    ready: false
    restartCount: 0
    state:
      terminated: {exitCode: 0, reason: Completed, startedAt: '2026-03-10T10:00:00Z', finishedAt: '2026-03-10T11:00:00Z'}
  - name: main
    image: registry.example.org/train:1
    imageID: ''
    ready: false
    restartCount: 0
    state:
      terminated: {exitCode: 0, reason: Completed, startedAt: '2026-03-10T10:00:00Z', finishedAt: '2026-03-10T11:00:00Z'}
