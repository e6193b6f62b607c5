package clients

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"raftless.test/harness"
)

func TestDNSOnBIND(t *testing.T) {
	if isolated(t) {
		discover(t, startBIND(t))
	}
}

func TestDNSOnRoute53(t *testing.T) {
	if isolated(t) {
		discover(t, startMoto(t))
	}
}

func discover(t *testing.T, service dnsService) {
	backend := harness.StartPostgres(t).URL()
	newNode := func(backend, cluster, name string, flags ...string) *harness.Server {
		flags = slices.Concat([]string{"--cluster", cluster}, service.flags, flags)
		return harness.NewNode(t, harness.NodeOptions{Name: name, Backend: backend, Flags: flags, Env: service.env})
	}
	command := func(args ...string) (string, error) {
		line := harness.Raftless(t, slices.Concat(args, service.flags)...)
		cmd := exec.Command(line[0], line[1:]...)
		cmd.Env = append(cmd.Environ(), service.env...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	dev := harness.Cluster{newNode(backend, "dev", "d1"), newNode(backend, "dev", "d2"), newNode(backend, "dev", "d3")}
	staging := newNode("", "staging", "Staging_1")
	prod, certificate := newNode(backend, "prod", "p1"), wildcardCertificate(t, "prod."+zone)
	prodPort := harness.FreePort(t)
	prod.Args = append(prod.Args, "--cert-file", certificate+".pem", "--key-file", certificate+".key",
		"--listen-client-urls", fmt.Sprintf("%s,https://127.0.0.1:%[2]d,https://[::1]:%[2]d", prod.URL, prodPort),
		"--advertise-client-urls", fmt.Sprintf("https://p1.prod.%s:%[2]d,https://127.0.0.1:%[2]d,https://[::1]:%[2]d", zone, prodPort))
	append(harness.Cluster{staging, prod}, dev...).Start()

	t.Log("etcdctl finds each of three clusters")
	awaitPorts(t, "", "dev", dev...)
	awaitPorts(t, "", "staging", staging)
	awaitPorts(t, "-ssl", "prod", &harness.Server{URL: fmt.Sprint(":", prodPort)})
	for cluster, node := range map[string]*harness.Server{"dev": dev[0], "staging": staging, "prod": prod} {
		newEtcdctl(t, "3.7", node.URL).expect("put name "+cluster, "OK")
	}
	expectFound := func(cluster string, flags ...string) {
		t.Helper()
		for _, program := range []string{installed(t, "etcdctl-3.7"), "/usr/bin/etcdctl"} {
			args := append([]string{program, "--discovery-srv", cluster + "." + zone, "--command-timeout=1m", "get", "name"}, flags...)
			if output := harness.Run(t, harness.Command{Args: args}); !strings.Contains(output, "name\n"+cluster+"\n") {
				t.Fatalf("%v gave:\n%s", args, output)
			}
		}
	}
	expectFound("dev")
	expectFound("staging")
	expectFound("prod", "--cacert", certificate+".pem")
	if addresses, err := net.LookupHost("etcd-server.prod." + zone + "."); err != nil || len(addresses) != 2 {
		t.Fatalf("etcd-server has %v (%v), want an address of each family", addresses, err)
	}
	check(t, harness.Probe(dev[0].URL+"/members"))

	t.Log("Patroni finds one over TLS")
	patroni := startPatroni(t, newPatroniHome(t, "pypi"), "a", fmt.Sprintf("srv: prod.%s, cacert: %s.pem", zone, certificate))
	patroni.awaitRole("primary")
	newEtcdctl(t, "3.7", prod.URL).expect("get /service/demo/leader", "leader\na\n")
	patroni.crash()

	t.Log("a second cluster of the same name, and one whose names are taken, serve but publish nothing")
	for cluster, reason := range map[string]string{"dev": "belongs to another cluster", "legacy": "did not make"} {
		intruder := newNode("", cluster, "intruder")
		intruder.Start()
		harness.Eventually(t, "it is refused", func() error {
			if !strings.Contains(intruder.Log(), reason) {
				return fmt.Errorf("its log has only:\n%s", intruder.Log())
			}
			return nil
		})
		newEtcdctl(t, "3.7", intruder.URL).expect("put name intruder", "OK")
		if output, err := command("doctor", "--cluster", cluster, "--endpoints", intruder.URL); cluster == "dev" && (err == nil || !strings.Contains(output, reason)) {
			t.Fatalf("doctor gave %v and:\n%s", err, output)
		}
		intruder.Stop()
	}
	expectPorts(t, "_etcd-server", "legacy", "2380")
	expectPorts(t, "_etcd-client", "legacy")
	awaitPorts(t, "", "dev", dev...)

	t.Log("a rolling upgrade keeps the names")
	for _, node := range dev {
		node.Stop()
		expectFound("dev")
		node.Start()
	}
	awaitPorts(t, "", "dev", dev...)

	t.Log("a killed node leaves the records")
	leader := slices.IndexFunc(dev, func(node *harness.Server) bool {
		status := newEtcdctl(t, "3.7", node.URL).expect("endpoint status -w fields", `(?s).*`)
		_, id, _ := strings.Cut(status, `"MemberID" : `)
		return strings.Contains(status, `"Leader" : `+strings.Fields(id)[0])
	})
	dev[leader].Kill()
	killed := time.Now()
	dev = slices.Delete(dev, leader, leader+1)
	awaitPorts(t, "", "dev", dev...)
	t.Logf("the leader's records went %.1f s after it was killed", time.Since(killed).Seconds())

	t.Log("the last record stays, until the cluster is deleted")
	dev[0].Stop()
	awaitPorts(t, "", "dev", dev[1])
	dev[1].Stop()
	output, err := command("doctor", "--backend", backend, "--cluster", "dev")
	if err != nil || !strings.Contains(output, "belongs to this cluster") {
		t.Fatalf("doctor gave %v and:\n%s", err, output)
	}
	awaitPorts(t, "", "dev", dev[1])
	if output, err := command("clusters", "delete", "dev", "--yes", "--backend", backend); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	awaitPorts(t, "", "dev")
	if texts, _ := net.LookupTXT("_raftless.dev." + zone + "."); strings.Contains(strings.Join(texts, ""), "raftless") {
		t.Fatalf("the claim is still there: %v", texts)
	}
	expectFound("staging")
}

// wildcardCertificate makes PATH.pem and PATH.key, where PostgreSQL's user can read the first, and returns PATH.
func wildcardCertificate(t *testing.T, domain string) string {
	path := filepath.Join(harness.PostgresHome(t), "tls")
	harness.Run(t, harness.Command{Args: []string{
		"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/O=test",
		"-addext", "subjectAltName=IP:127.0.0.1,IP:::1,DNS:*." + domain, "-keyout", path + ".key", "-out", path + ".pem",
	}})
	check(t, os.Chmod(path+".pem", 0o644))
	return path
}

// awaitPorts waits until each of a cluster's three services names exactly these nodes.
func awaitPorts(t *testing.T, suffix, cluster string, nodes ...*harness.Server) {
	t.Helper()
	var ports []string
	for _, node := range nodes {
		ports = append(ports, node.URL[strings.LastIndexByte(node.URL, ':')+1:])
	}
	for _, service := range []string{"_etcd-client", "_etcd", "_etcd-server"} {
		harness.Eventually(t, service+" is up to date", func() error {
			time.Sleep(200 * time.Millisecond)
			return comparePorts(service+suffix, cluster, ports)
		})
	}
}

func expectPorts(t *testing.T, service, cluster string, ports ...string) {
	t.Helper()
	check(t, comparePorts(service, cluster, ports))
}

func comparePorts(service, cluster string, want []string) error {
	_, records, err := net.LookupSRV("", "", fmt.Sprintf("%s._tcp.%s.%s.", service, cluster, zone))
	if failure, _ := err.(*net.DNSError); err != nil && !(failure != nil && failure.IsNotFound) {
		return err
	}
	var got []string
	for _, record := range records {
		got = append(got, fmt.Sprint(record.Port))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("%s of %s has the ports %v, want %v", service, cluster, got, want)
	}
	return nil
}
