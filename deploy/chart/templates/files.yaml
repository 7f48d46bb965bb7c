{{- $files := include "porthole.files" . }}
{{- if and $files (not .Values.rbacOnly) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
data:
  {{- $files | nindent 2 }}
{{- end }}
