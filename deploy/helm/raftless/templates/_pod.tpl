{{/* The pod of a node. Takes the chart's context as `root`, and `kind`: ephemeral or persistent. */}}
{{- define "raftless.pod" -}}
{{- $persistent := eq .kind "persistent" -}}
{{- $kind := .kind -}}
{{- with .root -}}
{{- $name := include "raftless.name" . -}}
{{- $scheme := include "raftless.scheme" . -}}
metadata:
  labels:
    {{- include "raftless.labels" . | nindent 4 }}
    app.kubernetes.io/component: {{ $kind }}
    {{- with .Values.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations: {{ toJson .Values.podAnnotations }}
spec:
  {{- include "raftless.podBasics" . | nindent 2 }}
  serviceAccountName: {{ $name }}
  priorityClassName: {{ .Values.priorityClassName | quote }}
  affinity: {{ toJson .Values.affinity }}
  topologySpreadConstraints:
    {{- range $key, $policy := dict "topology.kubernetes.io/zone" .Values.zoneSpread "kubernetes.io/hostname" "ScheduleAnyway" }}
    - topologyKey: {{ $key }}
      maxSkew: 1
      whenUnsatisfiable: {{ $policy }}
      labelSelector:
        matchLabels:
          {{- include "raftless.selector" $.root | nindent 10 }}
      {{- if not $persistent }}
      # Pods that a rollout is about to remove must not count.
      matchLabelKeys: [pod-template-hash]
      {{- end }}
    {{- end }}
  containers:
    - name: raftless
      {{- include "raftless.image" . | nindent 6 }}
      args: {{ toJson .Values.extraArgs }}
      envFrom:
        # See created.yaml.
        - configMapRef: {name: {{ $name }}-created, optional: true}
      # Variables and not flags, so that `raftless doctor` in the pod sees what the node sees.
      env:
        - name: ETCD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: RAFTLESS_ZONE
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
        - {name: ETCD_LISTEN_CLIENT_URLS, value: "{{ $scheme }}://0.0.0.0:2379"}
        - {name: ETCD_LISTEN_METRICS_URLS, value: "http://0.0.0.0:2381"}
        {{- if $persistent }}
        - {name: ETCD_ADVERTISE_CLIENT_URLS, value: "{{ $scheme }}://$(ETCD_NAME).{{ include "raftless.nodesDomain" . }}:2379"}
        - {name: ETCD_DATA_DIR, value: /data/raftless}
        {{- else }}
        # A Deployment's pod has no name of its own that a certificate could cover.
        - {name: ETCD_ADVERTISE_CLIENT_URLS, value: "{{ include "raftless.endpoint" . }}"}
        {{- end }}
        {{- if .Values.backend.existingSecret }}
        - {name: RAFTLESS_BACKEND_FILE, value: /etc/raftless/backend/url}
        - {name: RAFTLESS_CLUSTER, value: {{ .Values.cluster.name | default (printf "%s-%s" .Release.Namespace .Release.Name) | quote }}}
        {{- else }}
        # In any pod but the first this names two members, which the embedded log refuses. So scaling cannot split it.
        - {name: ETCD_INITIAL_CLUSTER, value: "{{ $name }}-persistent-0=http://localhost:2380,$(ETCD_NAME)=http://localhost:2380"}
        {{- end }}
        {{- if or .Release.IsUpgrade (not .Values.cluster.create) }}
        - {name: ETCD_INITIAL_CLUSTER_STATE, value: existing}
        {{- end }}
        - {name: ETCDCTL_ENDPOINTS, value: "{{ $scheme }}://localhost:2379"}
        {{- if .Values.tls.enabled }}
        - {name: ETCD_CERT_FILE, value: /etc/raftless/tls/tls.crt}
        - {name: ETCD_KEY_FILE, value: /etc/raftless/tls/tls.key}
        - {name: ETCD_TRUSTED_CA_FILE, value: /etc/raftless/tls/ca.crt}
        - {name: ETCD_CLIENT_CERT_AUTH, value: "true"}
        - {name: ETCDCTL_CACERT, value: /etc/raftless/tls/ca.crt}
        - {name: ETCDCTL_CERT, value: /etc/raftless/tls/tls.crt}
        - {name: ETCDCTL_KEY, value: /etc/raftless/tls/tls.key}
        {{- end }}
        {{- with .Values.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      ports:
        - {name: client, containerPort: 2379}
        - {name: metrics, containerPort: 2381}
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 8
      # Patient, because one huge delete holds a node up, and would do so again after a restart.
      livenessProbe:
        httpGet: {path: /livez, port: metrics}
        periodSeconds: 20
        timeoutSeconds: 15
        failureThreshold: 9
      # Lets the Service stop sending new connections first.
      lifecycle:
        preStop:
          exec: {command: [sleep, "3"]}
      resources: {{ toJson .Values.resources }}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        {{- if $persistent }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- if .Values.backend.existingSecret }}
        - {name: backend, mountPath: /etc/raftless/backend, readOnly: true}
        {{- end }}
        {{- if .Values.tls.enabled }}
        - {name: tls, mountPath: /etc/raftless/tls, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - {name: scratch, emptyDir: {}}
    {{- if .Values.backend.existingSecret }}
    - name: backend
      secret:
        secretName: {{ .Values.backend.existingSecret | quote }}
        items: [{key: {{ .Values.backend.key | quote }}, path: url}]
        defaultMode: 288
    {{- end }}
    {{- if .Values.tls.enabled }}
    - name: tls
      secret:
        secretName: {{ .Values.tls.existingSecret | default (printf "%s-tls" $name) | quote }}
        # 0440, as above.
        defaultMode: 288
    {{- end }}
    {{- with .Values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}
{{- end -}}
