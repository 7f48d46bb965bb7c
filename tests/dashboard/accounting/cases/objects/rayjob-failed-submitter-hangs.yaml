# Situation: The Ray program failed but its submitter hangs. Current KubeRay ends this after 5 minutes; older
#   releases never do.
# After: https://github.com/ray-project/kuberay/issues/3553
# Expected: jobs: state failed, or running with the failure as its reason and message.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: app-failed, namespace: oak, uid: 01e3eaf4-2bda-5de5-bcd9-0db0c1325383}
spec:
  entrypoint: python fit.py
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
          - name: ray-head
            image: registry.example.org/train:1
            resources:
              limits: {cpu: '1'}
    workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      template:
        spec:
          containers:
          - name: ray-worker
            image: registry.example.org/train:1
            resources:
              limits: {cpu: '1', nvidia.com/gpu: '4'}
status: {jobDeploymentStatus: Running, jobStatus: FAILED, rayClusterName: app-failed-b2c3d, startTime: '2026-03-10T08:00:00Z',
  message: Job entrypoint command failed with exit code 1}
