{{- if and .Values.serviceMonitor.enabled (not .Values.rbacOnly) -}}
{{- if .Values.podMonitor.enabled }}
{{- fail "Turn on podMonitor or serviceMonitor. Both would scrape every pod twice." }}
{{- end -}}
# Apart from the pages' Service, so that no route to the pages can reach the metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "porthole.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "porthole.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # A web pod is not ready while the database is down, and its metrics say so.
  publishNotReadyAddresses: true
  selector:
    {{- include "porthole.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "porthole.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
{{- end }}
