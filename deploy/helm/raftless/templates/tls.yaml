{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $name := include "raftless.name" . }}
{{- $days := int .Values.tls.validDays }}

{{- /* An upgrade keeps the CA, so that clients' certificates stay good. */}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (printf "%s-ca" $name)).data }}
{{- $ca := "" }}
{{- if $kept }}
{{- $ca = buildCustomCert (get $kept "tls.crt") (get $kept "tls.key") }}
{{- else }}
{{- $ca = genCA (printf "%s CA" $name) $days }}
{{- end }}

{{- $service := printf "%s.%s" $name .Release.Namespace }}
{{- $names := list "localhost" $name $service (printf "%s.svc" $service) (printf "%s.svc.%s" $service .Values.clusterDomain) (printf "*.%s" (include "raftless.nodesDomain" .)) }}
{{- /* With no Common Name, a certificate stands for no user once auth is on. */}}
{{- $server := genSignedCert "" (list "127.0.0.1") (concat $names .Values.tls.extraNames) $days $ca }}
{{- $client := genSignedCert "" nil (list (printf "%s-client" $name)) $days $ca }}
{{- range $suffix, $pair := dict "ca" $ca "tls" $server "client-tls" $client }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}-{{ $suffix }}
  labels: {{- include "raftless.labels" $ | nindent 4 }}
data:
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $pair.Cert }}
  tls.key: {{ b64enc $pair.Key }}
{{- end }}
{{- end }}
