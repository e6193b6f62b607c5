{{- /*
The pods of a first install may create the cluster, and they can restart long before any upgrade. So once one of them
has served, a ConfigMap appears that makes every later start refuse a missing cluster.
*/}}
{{- $name := include "raftless.name" . }}
{{- $replicas := 0 }}
{{- range list .Values.ephemeral .Values.persistent }}
{{- if .enabled }}{{ $replicas = add $replicas (kindIs "invalid" .replicas | ternary 1 .replicas) }}{{ end }}
{{- end }}
{{- if and .Values.cluster.create $replicas }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-first-start
  labels: {{- include "raftless.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    metadata:
      labels: {{ dict (printf "%s-installer" $name) "true" | toJson }}
    spec:
      {{- include "raftless.podBasics" . | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: wait
          {{- include "raftless.image" . | nindent 10 }}
          command:
            - node
            - --input-type=module
            - --eval
            - while (!(await fetch(process.argv[1]).catch(() => ({}))).ok) await new Promise((on) => setTimeout(on, 1000));
            - http://{{ include "raftless.nodesDomain" . }}:2381/readyz
          resources: {requests: {cpu: 10m, memory: 64Mi}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-created
  labels: {{- include "raftless.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install
    helm.sh/hook-weight: "1"
data:
  ETCD_INITIAL_CLUSTER_STATE: existing
{{- end }}
