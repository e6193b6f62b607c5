{{- $name := include "raftless.name" . }}
{{- if not (or .Values.ephemeral.enabled .Values.persistent.enabled) }}
{{- fail "enable ephemeral or persistent nodes" }}
{{- end }}
{{- if and (not .Values.backend.existingSecret) (or .Values.ephemeral.enabled (gt (int .Values.persistent.replicas) 1)) }}
{{- fail "set backend.existingSecret. Without a backend, each replica would be a cluster of its own: the embedded log needs ephemeral.enabled=false, persistent.enabled=true and one replica" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "raftless.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- if .Values.ephemeral.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "raftless.labels" . | nindent 4 }}
spec:
  {{- if not (kindIs "invalid" .Values.ephemeral.replicas) }}
  replicas: {{ .Values.ephemeral.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "raftless.selector" . | nindent 6 }}
      app.kubernetes.io/component: ephemeral
  template: {{- include "raftless.pod" (dict "root" . "kind" "ephemeral") | nindent 4 }}
{{- end }}
{{- if .Values.persistent.enabled }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-persistent
  labels: {{- include "raftless.labels" . | nindent 4 }}
spec:
  {{- if not (kindIs "invalid" .Values.persistent.replicas) }}
  replicas: {{ .Values.persistent.replicas }}
  {{- end }}
  serviceName: {{ $name }}-nodes
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "raftless.selector" . | nindent 6 }}
      app.kubernetes.io/component: persistent
  template: {{- include "raftless.pod" (dict "root" . "kind" "persistent") | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.persistent.size | quote }}}}
        {{- with .Values.persistent.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- end }}
{{- if .Values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "raftless.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  # While the backend is away no pod is ready, and that must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "raftless.selector" . | nindent 6 }}
{{- end }}
