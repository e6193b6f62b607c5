{{- $name := include "raftless.name" . }}
{{- $labels := merge (dict) .Values.monitoring.labels (include "raftless.labels" . | fromYaml) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "raftless.selector" . | nindent 6 }}
  endpoints: [{port: metrics}]
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  raftless.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
