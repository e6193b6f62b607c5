// Package controlplane runs a real kube-apiserver and kube-controller-manager on loopback, and talks plain HTTPS to them.
package controlplane

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.uber.org/zap"

	"raftless.test/harness"
)

// A Plane is the two running programs.
type Plane struct {
	APIServer, ControllerManager *harness.Process
	Kubeconfig                   string // The path of an administrator's.

	url, token string
	http       *http.Client
}

// Start leaves every flag that concerns storage at its default, apart from those given.
func Start(t *testing.T, etcdServers string, flags ...string) *Plane {
	api := StartAPIServer(t, etcdServers, flags...)
	api.ControllerManager = harness.Start(t, harness.Command{Args: []string{
		program(t, "kube-controller-manager"), "--kubeconfig", api.Kubeconfig,
		"--secure-port", "0", "--flex-volume-plugin-dir", t.TempDir(),
		// An elected manager exits by design when its store is away for ten seconds.
		"--leader-elect=false",
	}})
	return api
}

func program(t harness.T, name string) string {
	path := filepath.Join(harness.Cache(t), "kubernetes", "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run .ci/install-kubernetes", err)
	}
	return path
}

func check(t harness.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// StartAPIServer starts a plane without controllers.
func StartAPIServer(t harness.T, etcdServers string, flags ...string) *Plane {
	dir, port := t.TempDir(), harness.FreePort(t)
	write := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}

	serving, err := transport.SelfCert(zap.NewNop(), filepath.Join(dir, "tls"), []string{harness.Address(port)}, 1)
	check(t, err)
	trust, err := transport.TLSInfo{TrustedCAFile: serving.CertFile}.ClientConfig()
	check(t, err)
	api := &Plane{
		url:   "https://" + harness.Address(port),
		token: rand.Text(),
		http:  &http.Client{Transport: &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true}},
	}

	signingKey := write("signing.key", newSigningKey(t))
	api.APIServer = harness.Start(t, harness.Command{
		Args: append([]string{
			program(t, "kube-apiserver"), "--etcd-servers", etcdServers,
			"--bind-address", "127.0.0.1", "--secure-port", strconv.Itoa(port),
			// Kubernetes refuses to publish a loopback address as an endpoint.
			"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
			"--tls-cert-file", serving.CertFile, "--tls-private-key-file", serving.KeyFile,
			"--token-auth-file", write("tokens.csv", []byte(api.token+",admin,admin,system:masters\n")),
			"--service-account-issuer", api.url, "--service-account-key-file", signingKey,
			"--service-account-signing-key-file", signingKey, "--service-cluster-ip-range", "10.0.0.0/24",
		}, flags...),
		Ready: api.Ready,
	})

	kubeconfig := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "test", "user": {"token": %q}}]}`, api.url, serving.CertFile, api.token)
	api.Kubeconfig = write("kubeconfig", kubeconfig)
	return api
}

func newSigningKey(t harness.T) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded})
}

// Open sends a request, and returns the body of a successful response.
func (a *Plane) Open(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		reason, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(reason))
	}
	return response.Body, nil
}

func (a *Plane) Call(method, path, body string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	response, err := a.Open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	return io.ReadAll(response)
}

func (a *Plane) Send(method, path, body string) error {
	_, err := a.Call(method, path, body)
	return err
}

func (a *Plane) Ready() error { return a.Send(http.MethodGet, "/readyz", "") }

// An Object is as much of any Kubernetes object or list as the tests read.
type Object struct {
	Metadata struct{ Name, ResourceVersion string }
	Items    []Object
}

// Versions maps the names of objects to their resource versions.
type Versions map[string]string

func (o Object) Versions() Versions {
	all := Versions{}
	for _, item := range o.Items {
		all[item.Metadata.Name] = item.Metadata.ResourceVersion
	}
	return all
}

func (a *Plane) Get(path string) (result Object, err error) {
	body, err := a.Call(http.MethodGet, path, "")
	if err == nil {
		err = json.Unmarshal(body, &result)
	}
	return result, err
}

func (a *Plane) List(t *testing.T, path string) Versions {
	t.Helper()
	list, err := a.Get(path)
	require.NoError(t, err)
	return list.Versions()
}

func (a *Plane) AwaitCount(t harness.T, path string, want int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%s has %d items", path, want), func() error {
		list, err := a.Get(path)
		if err != nil {
			return err
		}
		if len(list.Items) != want {
			return fmt.Errorf("it has %d", len(list.Items))
		}
		return nil
	})
}

// Metric sums the series of a metric that have all of the labels.
func (a *Plane) Metric(t *testing.T, name string, labels ...string) (sum float64) {
	t.Helper()
	text, err := a.Call(http.MethodGet, "/metrics", "")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		matches := strings.HasPrefix(line, name+"{")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if matches {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(t, err)
			sum += value
		}
	}
	return sum
}

const (
	InDefault   = "/api/v1/namespaces/default/"
	ConfigMaps  = InDefault + "configmaps"
	Deployments = "/apis/apps/v1/namespaces/default/deployments"
)

func (a *Plane) Create(collection, name string) error {
	return a.Send(http.MethodPost, collection, fmt.Sprintf(`{"metadata": {"name": %q}}`, name))
}

// Deploy shows that the controllers see what is written: a new Deployment yields its Pods.
func (a *Plane) Deploy(t *testing.T, name string, replicas int) {
	t.Helper()
	require.NoError(t, a.Send(http.MethodPost, Deployments, fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {
		"replicas": %d, "selector": {"matchLabels": {"app": %[1]q}},
		"template": {"metadata": {"labels": {"app": %[1]q}}, "spec": {"containers": [{"name": "main", "image": "none"}]}}}}`, name, replicas)))
	a.AwaitCount(t, PodsOf(name), replicas)
}

func PodsOf(deployment string) string { return InDefault + "pods?labelSelector=app%3D" + deployment }
