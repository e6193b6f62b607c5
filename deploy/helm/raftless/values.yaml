# No image is published yet. Build one from the Dockerfile, and name it here.
image:
  repository: raftless
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

backend:
  # A Secret that holds the backend's URL. Without one, a single persistent node keeps an embedded log.
  existingSecret: ""
  key: url

cluster:
  # The name in the backend. If empty, NAMESPACE-RELEASE, so that no two releases share a cluster by accident.
  name: ""
  # Whether the first install may create the cluster. After it, a missing cluster is always an error.
  create: true

# A Deployment of nodes that keep nothing. Each fetches the data from the backend when it starts.
ephemeral:
  enabled: true
  # With null, upgrades leave the number to `kubectl scale` or an autoscaler.
  replicas: 3

# A StatefulSet of nodes that restart from their own volume. It can run instead or alongside.
persistent:
  enabled: false
  replicas: 1
  # Twice the data, and 512 MiB more.
  size: 10Gi
  storageClass: ""

tls:
  # Clients need a certificate too. Without TLS, only the network policy keeps other pods out.
  enabled: true
  # A Secret with tls.crt, tls.key and ca.crt. If empty, the chart makes a CA and two certificates.
  existingSecret: ""
  # More names for the certificate that the chart makes.
  extraNames: []
  validDays: 3650

networkPolicy:
  # Admits pods of this namespace with the label RELEASE-raftless-client: "true", and those below.
  enabled: true
  clients: []
  # Who may read health and metrics, which hold no keys. Anyone in the cluster if empty.
  monitors: []

service:
  type: ClusterIP
  port: 2379
  annotations: {}

clusterDomain: cluster.local

# ScheduleAnyway prefers an even spread over zones. DoNotSchedule insists, and needs every node to have a zone.
zoneSpread: ScheduleAnyway

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# The first two need the Prometheus Operator, and the third needs Grafana's sidecar.
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  # For the selectors of your Prometheus.
  labels: {}

resources:
  requests:
    cpu: 250m
    memory: 512Mi

serviceAccount:
  # For a cloud role, say.
  annotations: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
