{{- if and .Values.ingress.enabled (not .Values.rbacOnly) -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - hosts: [{{ include "porthole.host" $ | quote }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ include "porthole.host" . | quote }}
      http:
        paths:
          - path: {{ include "porthole.path" . | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "porthole.name" . }}
                port: {name: http}
{{- end }}
