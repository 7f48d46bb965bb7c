# Situation: The run failed 8 h ago and left its node's phase at Running.
# After: https://github.com/flyteorg/flyte/issues/3931
# Expected: The step table shows no step as Running. usage: gpu_hours 4.
apiVersion: flyte.lyft.com/v1alpha1
kind: FlyteWorkflow
metadata:
  name: fgaveup
  namespace: oak
  uid: a9722ebd-ea9f-571d-93bf-f68700d800e0
  labels: {execution-id: fgaveup, project: oak, domain: development}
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
executionId: {project: oak, domain: development, name: fgaveup}
status:
  phase: 5
  startedAt: '2026-03-10T03:00:00Z'
  stoppedAt: '2026-03-10T04:00:00Z'
  message: 'Workflow failed: system retry attempts exhausted at node n0'
  error: {code: Workflow abort failed, kind: SYSTEM, message: 'Workflow failed: system retry attempts exhausted at node n0'}
  nodeStatus:
    start-node: {phase: 5, stoppedAt: '2026-03-10T03:00:00Z'}
    n0:
      phase: 2
      startedAt: '2026-03-10T03:00:00Z'
      TaskNodeStatus: {phase: 5}
