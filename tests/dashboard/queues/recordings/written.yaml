# Written from Kueue's source and public bug reports, not recorded.
---
name: kueue-admitted-but-suspended
objects:
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: oak-queue, namespace: oak, uid: 2b2fa161-c924-53e4-89f7-d3bbeda3cc0f}, spec: {clusterQueue: oak-cluster}}
- {apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: never-resumed, namespace: oak, uid: 380eaf08-5f07-5e69-8c20-d38b78dfa7ea, labels: {kueue.x-k8s.io/queue-name: oak-queue}}, spec: {pytorchReplicaSpecs: {Master: {replicas: 1, template: {spec: {containers: [{name: pytorch, image: 'registry.example.org/train:1', resources: {limits: {cpu: '1', nvidia.com/gpu: '4'}}}]}}}, Worker: {replicas: 1, template: {spec: {containers: [{name: pytorch, image: 'registry.example.org/train:1', resources: {limits: {cpu: '1', nvidia.com/gpu: '4'}}}]}}}}, runPolicy: {suspend: true}}, status: {conditions: [{type: Created, status: 'True', lastTransitionTime: '2026-03-10T06:00:00Z', reason: PyTorchJobCreated, message: ''}, {type: Suspended, status: 'True', lastTransitionTime: '2026-03-10T06:00:00Z', reason: PyTorchJobSuspended, message: ''}]}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: pytorchjob-never-resumed-1a2b3, namespace: oak, uid: 533ccc65-a72b-5c17-8c7e-7b951edcfdd2, labels: {kueue.x-k8s.io/job-uid: 380eaf08-5f07-5e69-8c20-d38b78dfa7ea}, ownerReferences: [{apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: never-resumed, uid: 380eaf08-5f07-5e69-8c20-d38b78dfa7ea, controller: true}]}, spec: {active: true, queueName: oak-queue, podSets: [{name: main, count: 2, template: {spec: {containers: [{name: main, image: 'registry.example.org/train:1', resources: {limits: {cpu: '1', nvidia.com/gpu: '4'}}}]}}}]}, status: {conditions: [{type: QuotaReserved, status: 'True', lastTransitionTime: '2026-03-10T06:00:00Z', reason: QuotaReserved, message: Quota reserved in ClusterQueue oak-cluster}, {type: Admitted, status: 'True', lastTransitionTime: '2026-03-10T06:00:00Z', reason: Admitted, message: The workload is admitted}], admission: {clusterQueue: oak-cluster, podSetAssignments: [{name: main, count: 2, flavors: {nvidia.com/gpu: a100}, resourceUsage: {nvidia.com/gpu: '8'}}]}}}
---
name: kueue-inadmissible
objects:
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: w}, spec: {queueName: team}, status: {conditions: [{type: QuotaReserved, status: 'False', reason: Inadmissible, message: DeviceClass cards.example.org is not mapped in DRA configuration for podset main}]}}
---
name: kueue-second-flavor-only
objects:
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: w}, spec: {queueName: team}, status: {conditions: [{type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: flavor second doesn''t match node affinity'}]}}
---
name: kueue-tas-all-excluded
objects:
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: w}, spec: {queueName: team}, status: {conditions: [{type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod set main: topology "racks" doesn''t allow to fit any of 2 pod(s). Total nodes: 4; excluded: nodeSelector: 4'}]}}
