{{- if and .Values.route.enabled (not .Values.rbacOnly) -}}
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
  {{- with .Values.route.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  host: {{ include "porthole.host" . | quote }}
  path: {{ include "porthole.path" . | quote }}
  to: {kind: Service, name: {{ include "porthole.name" . }}, weight: 100}
  port: {targetPort: http}
  tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}
  wildcardPolicy: None
{{- end }}
