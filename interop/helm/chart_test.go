// Package helm tests the chart in deploy/helm against a real kube-apiserver. `.ci/install-deploy` installs Helm.
package helm

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"raftless.test/harness"
	"raftless.test/interop/kubernetes/controlplane"
)

const (
	inNamespace = "/api/v1/namespaces/infra/"
	service     = "prod-raftless.infra.svc.cluster.local"
	embedded    = "--set=ephemeral.enabled=false,persistent.enabled=true"
)

func helm(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), filepath.Join(harness.Cache(t), "deploy", "bin", "helm"), args...)
	command.Dir = filepath.Join(harness.Root(t), "deploy", "helm")
	return command
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	text, err := command.CombinedOutput()
	require.NoError(t, err, string(text))
	return string(text)
}

func TestRendering(t *testing.T) {
	t.Parallel()
	const mustExist = "name: ETCD_INITIAL_CLUSTER_STATE, value: existing"
	const backend = "--set=backend.existingSecret=database"
	const monitoring = "--set=monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true"
	output(t, helm(t, "lint", "--strict", "./raftless"))
	output(t, helm(t, "lint", "--strict", "./raftless", backend, monitoring))
	render := func(flags ...string) string {
		return output(t, helm(t, append([]string{"template", "./raftless"}, flags...)...))
	}

	plain := render(backend)
	for _, part := range []string{"kind: Deployment", "kind: NetworkPolicy", "kind: PodDisruptionBudget", "topology.kubernetes.io/zone", "ETCD_TRUSTED_CA_FILE"} {
		require.Contains(t, plain, part)
	}
	for _, part := range []string{"kind: StatefulSet", "monitoring.coreos.com", mustExist} {
		require.NotContains(t, plain, part)
	}
	for _, part := range []string{"kind: ServiceMonitor", "alert: RaftlessHistoryLost", "grafana_dashboard"} {
		require.Contains(t, render(backend, monitoring), part)
	}
	require.Contains(t, render(backend, "--is-upgrade"), mustExist)
	require.Contains(t, render(backend, "--set=cluster.create=false"), mustExist)
	require.NotContains(t, render(backend, "--set=ephemeral.replicas=null"), "replicas:")

	for flags, reason := range map[string]string{
		"--set=ephemeral.replicas=1":              "set backend.existingSecret",
		embedded + ",persistent.replicas=2":       "each replica would be a cluster of its own",
		backend + ",ephemeral.enabled=false":      "enable ephemeral or persistent",
		backend + ",ephemeral.replica=2":          "replica",
		backend + ",persistent.enabled=yesplease": "boolean",
	} {
		text, err := helm(t, "template", "./raftless", flags).CombinedOutput()
		require.Error(t, err, flags)
		require.Contains(t, string(text), reason)
	}
}

// TestInstall has real Helm, a real API server and real controllers make the pods. The test stands in for the kubelet.
func TestInstall(t *testing.T) {
	if !harness.Isolated(t) {
		return
	}
	postgres := harness.StartPostgres(t)
	plane := controlplane.Start(t, harness.StartNode(t, harness.NodeOptions{}).URL)
	require.NoError(t, plane.Send("POST", "/api/v1/namespaces",
		`{"metadata": {"name": "infra", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`))
	require.NoError(t, plane.Send("POST", inNamespace+"secrets", fmt.Sprintf(`{"metadata": {"name": "database"}, "stringData": {"url": %q}}`, postgres.URL())))
	require.ErrorContains(t, plane.Send("POST", inNamespace+"pods", `{"metadata": {"name": "unrestricted"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}`), "forbidden")
	release := func(verb, name string, flags ...string) *exec.Cmd {
		return helm(t, append([]string{verb, name, "./raftless", "--namespace=infra", "--kubeconfig", plane.Kubeconfig}, flags...)...)
	}
	k := &kubelet{t: t, plane: plane}

	values := "--set=backend.existingSecret=database,ephemeral.replicas=2,persistent.enabled=true,monitoring.dashboard=true"
	installed := make(chan error, 1)
	go func() { installed <- release("install", "prod", values).Run() }()
	pods := append(k.awaitPods("app.kubernetes.io/component=ephemeral", 2), k.awaitPods("app.kubernetes.io/component=persistent", 1)...)
	nodes := []*container{k.prepare(pods[0]), k.prepare(pods[1]), k.prepare(pods[2])}
	persistent := pods[2].Metadata.Name + ".prod-raftless-nodes.infra.svc.cluster.local"
	harness.ReplaceFile(t, "/etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n%s %s prod-raftless-nodes.infra.svc.cluster.local\n%s %s\n", nodes[0].address, service, nodes[2].address, persistent))
	for _, node := range nodes {
		node.Start()
	}

	t.Log("the hook sees the cluster serve, and the install ends")
	k.runToCompletion(k.awaitPods("prod-raftless-installer=true", 1)[0])
	require.NoError(t, <-installed)

	t.Log("the nodes are one cluster, each under a name that its certificate covers")
	certificates := k.secretDirectory("prod-raftless-client-tls", nil)
	trust := []string{"--cacert", certificates + "/ca.crt"}
	identity := append([]string{"--cert", certificates + "/tls.crt", "--key", certificates + "/tls.key"}, trust...)
	status := func(url string, flags ...string) *exec.Cmd {
		line := harness.Raftless(t, append([]string{"status", "--json", "--endpoints", url}, flags...)...)
		return exec.Command(line[0], line[1:]...)
	}
	var overview struct {
		Cluster string
		Members []struct {
			Zone       string
			ClientURLs []string `json:"client_urls"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(output(t, status("https://"+persistent+":2379", identity...))), &overview))
	require.Equal(t, "infra-prod", overview.Cluster)
	require.Len(t, overview.Members, 3)
	for _, member := range overview.Members {
		require.NotEmpty(t, member.Zone)
		require.Contains(t, output(t, status(member.ClientURLs[0], identity...)), "infra-prod")
	}
	require.Error(t, status("https://"+service+":2379", trust...).Run(), "a client without a certificate")

	t.Log("doctor, in a pod, finds nothing broken")
	inPod := slices.Concat(nodes[2].Env, []string{"ETCDCTL_ENDPOINTS=https://" + persistent + ":2379"})
	require.Contains(t, harness.Run(t, harness.Command{Args: harness.Raftless(t, "doctor"), Env: inPod}), "are in 3 zones")

	t.Log("each kind scales on its own, and an upgrade keeps the CA")
	require.NoError(t, plane.Send("PATCH", "/apis/apps/v1/namespaces/infra/statefulsets/prod-raftless-persistent/scale", `{"spec": {"replicas": 2}}`))
	k.awaitPods("app.kubernetes.io/component=persistent", 2)
	require.NoError(t, plane.Send("PATCH", "/apis/apps/v1/namespaces/infra/deployments/prod-raftless/scale", `{"spec": {"replicas": 3}}`))
	k.awaitPods("app.kubernetes.io/component=ephemeral", 3)
	output(t, release("upgrade", "prod", values+",ephemeral.replicas=null,persistent.replicas=null"))
	k.awaitPods("app.kubernetes.io/component=persistent", 2)
	renewed := k.secretDirectory("prod-raftless-client-tls", nil)
	output(t, status("https://"+service+":2379", "--cacert", renewed+"/ca.crt", "--cert", renewed+"/tls.crt", "--key", renewed+"/tls.key"))

	t.Log("a pod of the first install does not create a cluster that has gone missing")
	for _, node := range nodes {
		node.Stop()
	}
	postgres.SQL("DELETE FROM raftless_clusters")
	k.expectRefusal(pods[0], "holds no cluster")

	t.Log("on the embedded log, scaling makes no second cluster")
	output(t, release("install", "solo", embedded, "--no-hooks"))
	require.NoError(t, plane.Send("PATCH", "/apis/apps/v1/namespaces/infra/statefulsets/solo-raftless-persistent/scale", `{"spec": {"replicas": 2}}`))
	solo := k.awaitPods("app.kubernetes.io/instance=solo", 2)
	require.True(t, strings.HasSuffix(solo[0].Metadata.Name, "-0"))
	k.prepare(solo[0]).Start()
	k.expectRefusal(solo[1], "several members")
}
