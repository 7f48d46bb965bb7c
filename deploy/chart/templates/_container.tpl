{{/* What every container shares. Takes root and role. */}}
{{- define "porthole.container" -}}
{{- $values := .root.Values -}}
image: "{{ required "Set image.repository to where you pushed the image." $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
imagePullPolicy: {{ $values.image.pullPolicy }}
env:
  {{- $settings := dict
    "PORTHOLE_URL" (include "porthole.url" .root)
    "PORTHOLE_IMPERSONATE" (ne (include "porthole.impersonation" .root) "off")
    "PORTHOLE_OIDC_ISSUER" (required "Set oidc.issuer to your provider's issuer URL." $values.oidc.issuer)
    "PORTHOLE_OIDC_CLIENT_ID" (required "Set oidc.clientId to the client registered for Porthole." $values.oidc.clientId)
    "PORTHOLE_OIDC_USERNAME_CLAIM" $values.oidc.usernameClaim
    "PORTHOLE_OIDC_USERNAME_PREFIX" $values.oidc.usernamePrefix
    "PORTHOLE_OIDC_GROUPS_CLAIM" $values.oidc.groupsClaim
    "PORTHOLE_OIDC_GROUPS_PREFIX" $values.oidc.groupsPrefix
  }}
  {{- range $name, $value := $values.settings }}
  {{- if hasKey $settings $name }}
  {{- fail (printf "%s has a value of its own in values.yaml. Set it there, not in settings." $name) }}
  {{- end }}
  {{- if has $name (list "PORTHOLE_SECRET_KEY" "PORTHOLE_OIDC_CLIENT_SECRET") }}
  {{- fail (printf "%s belongs in a Secret. Name that under secrets, not in settings." $name) }}
  {{- end }}
  {{- $_ := set $settings $name $value }}
  {{- end }}
  {{- range $name, $value := $settings }}
  {{- if toString $value }}
  - name: {{ $name }}
    value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
  {{- end }}
  {{- $secrets := dict
    "DATABASE_URL" $values.secrets.databaseUrl
    "REDIS_URL" $values.secrets.redisUrl
    "PORTHOLE_SECRET_KEY" $values.secrets.secretKey
    "PORTHOLE_OIDC_CLIENT_SECRET" (eq .role "web" | ternary $values.secrets.oidcClientSecret nil)
  }}
  {{- range $name, $reference := $secrets }}
  {{- if $reference }}
  - name: {{ $name }}
    valueFrom:
      secretKeyRef: {{ toJson $reference }}
  {{- end }}
  {{- end }}
  {{- with $values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
resources:
  {{- (get $values .role).resources | toYaml | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if $values.files }}
  - {name: files, mountPath: /etc/porthole, readOnly: true}
  {{- end }}
  {{- with $values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
