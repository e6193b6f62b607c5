{{- $name := include "raftless.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "raftless.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "raftless.selector" . | nindent 4 }}
  ports:
    - {name: client, port: {{ .Values.service.port }}, targetPort: client}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-nodes
  labels: {{- include "raftless.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "raftless.selector" . | nindent 4 }}
  ports:
    - {name: client, port: 2379}
    - {name: metrics, port: 2381}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "raftless.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "raftless.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 2379}]
      from:
        - podSelector: {matchLabels: {{ dict (printf "%s-client" $name) "true" | toJson }}}
        # `raftless doctor` looks at the other members' certificates.
        - podSelector: {matchLabels: {{ include "raftless.selector" . | fromYaml | toJson }}}
        {{- with .Values.networkPolicy.clients }}{{ toYaml . | nindent 8 }}{{ end }}
    - ports: [{port: 2381}]
      {{- with .Values.networkPolicy.monitors }}
      from:
        - podSelector: {matchLabels: {{ dict (printf "%s-installer" $name) "true" | toJson }}}
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
