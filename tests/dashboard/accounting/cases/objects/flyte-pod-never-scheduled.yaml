# Situation: A 4-GPU task's pod has found no node for 10 h. The node's phase is 2 (Running), but
#   TaskNodeStatus.phase is 3 (Queued; 2 is WaitingForResources, 5 Running).
# After: https://github.com/flyteorg/flyte/issues/4160
# Expected: jobs: state queued, or at least a waiting/reason. usage: gpu_hours 0. The step reads queued.
apiVersion: flyte.lyft.com/v1alpha1
kind: FlyteWorkflow
metadata:
  name: fpending
  namespace: oak
  uid: e73adc3e-3532-592b-8452-21ca4382e6fe
  labels: {execution-id: fpending, project: oak, domain: development}
spec:
  id: oak:development:flows.main
  nodes:
    start-node: {id: start-node, kind: start}
    n0:
      id: n0
      name: fit
      kind: task
      task: 'resource_type:TASK project:"oak" domain:"development" name:"flows.fit" '
      resources: {}
    end-node: {id: end-node, kind: end}
  edges:
    downstream:
      start-node: [n0]
      n0: [end-node]
    upstream:
      n0: [start-node]
      end-node: [n0]
tasks:
  'resource_type:TASK project:"oak" domain:"development" name:"flows.fit" ':
    id: {resourceType: TASK, name: flows.fit}
    type: python-task
    container:
      image: registry.example.org/train:1
      resources:
        requests:
        - {name: CPU, value: '2'}
        - {name: GPU, value: '4'}
        limits:
        - {name: CPU, value: '2'}
        - {name: GPU, value: '4'}
executionId: {project: oak, domain: development, name: fpending}
status:
  phase: 1
  startedAt: '2026-03-10T02:00:00Z'
  nodeStatus:
    start-node: {phase: 5, stoppedAt: '2026-03-10T02:00:00Z'}
    n0:
      phase: 2
      queuedAt: '2026-03-10T02:00:00Z'
      startedAt: '2026-03-10T02:00:00Z'
      laStartedAt: '2026-03-10T02:00:00Z'
      message: running
      TaskNodeStatus: {phase: 3, phaseVersion: 1, updAt: '2026-03-10T02:00:00Z'}
---
apiVersion: v1
kind: Pod
metadata:
  name: fpending-n0-0
  namespace: oak
  uid: 66b85fe1-cf9e-568a-ba44-e250179ea28c
  labels: {execution-id: fpending, node-id: n0}
  ownerReferences:
  - {apiVersion: flyte.lyft.com/v1alpha1, kind: FlyteWorkflow, name: fpending, uid: e73adc3e-3532-592b-8452-21ca4382e6fe,
    controller: true}
spec:
  restartPolicy: Never
  containers:
  - name: fpending-n0-0
    image: registry.example.org/train:1
    resources:
      limits: {cpu: '1', nvidia.com/gpu: '4'}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', lastTransitionTime: '2026-03-10T02:00:00Z', reason: Unschedulable, message: '0/6
      nodes are available: 6 Insufficient nvidia.com/gpu.'}
