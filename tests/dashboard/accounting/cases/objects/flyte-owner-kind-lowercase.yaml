# expected: owner_uid='uid-run1', owner_kind='flyte'; and Family.claims refuses a pod that another run owns
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: run1-n0-0
  ownerReferences:
  - apiVersion: flyte.lyft.com/v1alpha1
    kind: flyteworkflow
    name: run1
    uid: uid-run1
    controller: true
spec: {}
