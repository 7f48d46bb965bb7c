{{- $values := .Values.prometheusRule }}
{{- if and $values.enabled (not .Values.rbacOnly) -}}
{{- $name := include "porthole.name" . }}
{{- /* The `job` labels that the ServiceMonitor and the PodMonitor give. */}}
{{- $ours := printf "namespace=%q, job=~\"%s-metrics|%s/%s\"" .Release.Namespace $name .Release.Namespace $name }}
{{- $text := .Files.Get "alerts.yaml" | replace "$OURS" $ours | replace "$URL" (include "porthole.url" .) }}
{{- $text = $text | replace "$STUCK_JOBS" (toString $values.stuckJobs) | replace "$IDLE_GPUS" (toString $values.idleGpus) }}
{{- $rules := list }}
{{- $unknown := $values.disabled }}
{{- range (fromYaml $text).rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $values.disabled) }}
{{- $_ := mergeOverwrite .labels $values.alertLabels }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "prometheusRule.disabled names no alert: %s. See docs/alerts.md." (join ", " .)) }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "porthole.metadata" . | nindent 2 }}
    {{- with $values.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: {{ $name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
