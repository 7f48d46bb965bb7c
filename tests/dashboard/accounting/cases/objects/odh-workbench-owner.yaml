# Situation: An OpenShift AI workbench names its user in opendatahub.io/username and its title in
#   openshift.io/display-name. Default settings.
# After: https://github.com/opendatahub-io/opendatahub-documentation/blob/09cb02e38eadc92c2a7f502d2c5a5b374bd7ecba/modules/api-workbench-creating.adoc
# Expected: jobs: submitter ada@example.org, in mine=true for her; q=Tokeniser finds it.
apiVersion: kubeflow.org/v1
kind: Notebook
metadata:
  name: bench
  namespace: oak
  uid: c39a7fd9-4d40-501d-92d1-61d6280d746f
  labels: {opendatahub.io/dashboard: 'true', opendatahub.io/user: ada-40example-2eorg}
  annotations: {opendatahub.io/username: ada@example.org, openshift.io/display-name: Tokeniser study}
spec:
  template:
    spec:
      containers:
      - name: bench
        image: registry.example.org/train:1
        resources:
          limits: {cpu: '1', nvidia.com/gpu: '1'}
status:
  readyReplicas: 1
  containerState:
    running: {startedAt: '2026-03-10T07:00:00Z'}
  conditions:
  - {type: PodScheduled, status: 'True', lastTransitionTime: '2026-03-10T07:00:00Z', reason: PodScheduled, message: ''}
  - {type: Ready, status: 'True', lastTransitionTime: '2026-03-10T07:00:00Z', reason: Ready, message: ''}
