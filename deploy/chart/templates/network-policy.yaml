{{- $policy := .Values.networkPolicy }}
{{- if and $policy.enabled (not .Values.rbacOnly) -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "porthole.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 8000, protocol: TCP}]
      {{- with $policy.webFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- with $policy.metricsFrom }}
    - ports: [{port: 9090, protocol: TCP}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
