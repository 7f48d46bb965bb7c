{{- if and .Values.kubeflowDexPolicy.enabled (not .Values.rbacOnly) -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "porthole.name" . }}-to-dex
  namespace: {{ quote .Values.kubeflowDexPolicy.namespace }}
  labels:
    {{- include "porthole.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app: dex}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 5556, protocol: TCP}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
          podSelector:
            matchLabels:
              {{- include "porthole.selector" . | nindent 14 }}
              app.kubernetes.io/component: web
        # Kubeflow 26.03 admits these already. Where Dex has no other policy, leaving them out
        # would stop everyone from signing in to Kubeflow.
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: istio-system}
          podSelector:
            matchExpressions: [{key: app, operator: In, values: [istio-ingressgateway, istiod]}]
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: oauth2-proxy}
          podSelector:
            matchLabels: {app.kubernetes.io/name: oauth2-proxy}
{{- end }}
