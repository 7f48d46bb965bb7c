{{- if and .Values.httpRoute.enabled (not .Values.rbacOnly) -}}
{{- if not .Values.httpRoute.parentRefs }}
{{- fail "Set httpRoute.parentRefs to your Gateway, such as [{name: public, namespace: gateways}]." }}
{{- end -}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
  {{- with .Values.httpRoute.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs:
    {{- toYaml .Values.httpRoute.parentRefs | nindent 4 }}
  hostnames: [{{ include "porthole.host" . | quote }}]
  rules:
    - matches:
        - path: {type: PathPrefix, value: {{ include "porthole.path" . | quote }}}
      backendRefs:
        - {name: {{ include "porthole.name" . }}, port: 80}
{{- end }}
