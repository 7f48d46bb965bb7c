# Situation: A failed RayJob in HTTPMode (no submitter pod) whose cluster is gone. status.message holds the log's
#   last lines, about 700 characters, with the exception last.
# After: https://github.com/ray-project/ray/issues/40768
# Expected: jobs: message includes "KeyError: 'label_column'", as Flyte's messages keep their end.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: long-trace, namespace: oak, uid: a57e5e5c-f829-557f-b650-00b9533ec0af}
spec:
  entrypoint: python fit.py
  submissionMode: HTTPMode
  shutdownAfterJobFinishes: true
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
status: {jobDeploymentStatus: Failed, jobStatus: FAILED, failed: 1, reason: AppFailed, rayClusterName: long-trace-b2c3d, startTime: '2026-03-10T08:00:00Z',
  endTime: '2026-03-10T10:00:00Z', message: "Job entrypoint command failed with exit code 1, last available logs (truncated\
    \ to 20,000 chars):\n  File \"/usr/lib/python3.11/site-packages/trainer/loops/stage_0.py\", line 40, in advance\n    result\
    \ = self.next_stage.advance(batch, optimizer)\n  File \"/usr/lib/python3.11/site-packages/trainer/loops/stage_1.py\",\
    \ line 41, in advance\n    result = self.next_stage.advance(batch, optimizer)\n  File \"/usr/lib/python3.11/site-packages/trainer/loops/stage_2.py\"\
    , line 42, in advance\n    result = self.next_stage.advance(batch, optimizer)\n  File \"/usr/lib/python3.11/site-packages/trainer/loops/stage_3.py\"\
    , line 43, in advance\n    result = self.next_stage.advance(batch, optimizer)\nKeyError: 'label_column'\n"}
