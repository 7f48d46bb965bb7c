# expected: 8 GPUs, or unknown: the node's podTemplate replaces the task's pod
apiVersion: flyte.lyft.com/v1alpha1
kind: FlyteWorkflow
metadata: {name: run2}
spec:
  id: p:d:w
  nodes:
    n0:
      kind: task
      task: k
      podTemplate:
        primary_container_name: primary
        pod_spec:
          containers:
          - name: primary
            resources:
              limits: {nvidia.com/gpu: '8'}
tasks:
  k:
    container:
      resources:
        requests:
        - {name: CPU, value: '1'}
status: {phase: 1}
