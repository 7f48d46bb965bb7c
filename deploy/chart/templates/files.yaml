{{- if and .Values.files (not .Values.rbacOnly) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
data:
  {{- toYaml .Values.files | nindent 2 }}
{{- end }}
