{{/* Short enough for a StatefulSet's pods to carry it, with their suffixes, in a label. */}}
{{- define "raftless.name" -}}
{{- contains "raftless" .Release.Name | ternary .Release.Name (printf "%s-raftless" .Release.Name) | replace "." "-" | trunc 41 | trimSuffix "-" -}}
{{- end -}}

{{- define "raftless.selector" -}}
app.kubernetes.io/name: raftless
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "raftless.labels" -}}
{{ include "raftless.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "raftless.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "raftless.podBasics" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end -}}

{{- define "raftless.scheme" -}}
{{ ternary "https" "http" .Values.tls.enabled }}
{{- end -}}

{{- define "raftless.endpoint" -}}
{{ include "raftless.scheme" . }}://{{ include "raftless.name" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:{{ .Values.service.port }}
{{- end -}}

{{/* Each persistent node has a name under this one. */}}
{{- define "raftless.nodesDomain" -}}
{{ include "raftless.name" . }}-nodes.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end -}}
