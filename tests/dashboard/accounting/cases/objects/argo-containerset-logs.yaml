# Situation: In a containerSet, 'prepare' exits 3, so 'main', which depends on it, exits 64 without running.
# After: https://github.com/argoproj/argo-workflows/issues/13038
# Expected: The page blames 'prepare' and shows its log (FileNotFoundError).
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: box-set, namespace: oak, uid: 34b2075f-e9ad-5d72-9c7e-9b085b2a265c}
spec:
  entrypoint: set
  templates:
  - name: set
    containerSet:
      containers:
      - name: prepare
        image: registry.example.org/train:1
        resources:
          limits: {cpu: '1'}
      - name: main
        image: registry.example.org/train:1
        resources:
          limits: {cpu: '1', nvidia.com/gpu: '1'}
        dependencies: [prepare]
status:
  phase: Failed
  message: 'prepare: Error (exit code 3)'
  startedAt: '2026-03-10T09:00:00Z'
  finishedAt: '2026-03-10T10:00:00Z'
  nodes:
    box-set: {id: box-set, name: box-set, displayName: box-set, type: Pod, templateName: set, templateScope: local/box-set,
      phase: Failed, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T10:00:00Z', message: 'prepare: Error (exit
        code 3)'}
    box-set-111: {id: box-set-111, name: box-set.prepare, displayName: prepare, type: Container, templateName: set, templateScope: local/box-set,
      phase: Failed, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T10:00:00Z', message: Error (exit code 3)}
    box-set-222: {id: box-set-222, name: box-set.main, displayName: main, type: Container, templateName: set, templateScope: local/box-set,
      phase: Error, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T10:00:00Z', message: 'Error (exit code 64):
        dependency "prepare" exited with non-zero code: 3'}
---
apiVersion: v1
kind: Pod
metadata:
  name: box-set
  namespace: oak
  uid: c052279b-2fe4-5021-baee-a39c59448269
  labels: {workflows.argoproj.io/workflow: box-set}
  annotations: {log.case.test/prepare: 'FileNotFoundError: /data/index.csv

      ', log.case.test/main: 'Error: dependency "prepare" exited with non-zero code: 3

      ', log.case.test/wait: 'ok

      ', kubectl.kubernetes.io/default-container: main}
  ownerReferences:
  - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: box-set, uid: 34b2075f-e9ad-5d72-9c7e-9b085b2a265c, controller: true}
spec:
  restartPolicy: Never
  containers:
  - name: wait
    image: registry.example.org/train:1
    resources:
      limits: {cpu: '1'}
  - name: prepare
    image: registry.example.org/train:1
    resources:
      limits: {cpu: '1'}
  - name: main
    image: registry.example.org/train:1
    resources:
      limits: {cpu: '1', nvidia.com/gpu: '1'}
  nodeName: case-node
status:
  phase: Failed
  containerStatuses:
  - name: wait
    image: registry.example.org/train:1
    imageID: ''
    ready: false
    restartCount: 0
    state:
      terminated: {exitCode: 0, reason: Completed, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T10:00:00Z'}
  - name: prepare
    image: registry.example.org/train:1
    imageID: ''
    ready: false
    restartCount: 0
    state:
      terminated: {exitCode: 3, reason: Error, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T09:59:56Z'}
  - name: main
    image: registry.example.org/train:1
    imageID: ''
    ready: false
    restartCount: 0
    state:
      terminated: {exitCode: 64, reason: Error, startedAt: '2026-03-10T09:00:00Z', finishedAt: '2026-03-10T10:00:00Z'}
