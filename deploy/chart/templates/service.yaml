{{- if not .Values.rbacOnly -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "porthole.selector" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - {name: http, port: 80, targetPort: http}
{{- end }}
