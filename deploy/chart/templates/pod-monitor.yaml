{{- if and .Values.podMonitor.enabled (not .Values.rbacOnly) -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "porthole.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
