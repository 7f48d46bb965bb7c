{{- if and .Values.trial.enabled (not .Values.rbacOnly) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.trial.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.trial.storage }}}
{{- end }}
