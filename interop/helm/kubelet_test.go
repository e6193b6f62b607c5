package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"raftless.test/harness"
	"raftless.test/interop/kubernetes/controlplane"
)

// A kubelet runs a pod's container as a process: its volumes are directories, and its network is a loopback address.
type kubelet struct {
	t       *testing.T
	plane   *controlplane.Plane
	started int
}

type pod struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		Containers []struct {
			Command, Args []string
			EnvFrom       []struct{ ConfigMapRef struct{ Name string } }
			Env           []struct {
				Name, Value string
				ValueFrom   struct{ FieldRef struct{ FieldPath string } }
			}
			VolumeMounts                  []struct{ Name, MountPath string }
			ReadinessProbe, LivenessProbe struct{ HTTPGet struct{ Path string } }
		}
		Volumes []struct {
			Name   string
			Secret *struct {
				SecretName string
				Items      []keyToPath
			}
		}
	}
}

type keyToPath struct{ Key, Path string }

type container struct {
	*harness.Process
	address string
}

func (k *kubelet) get(path string, into any) error {
	body, err := k.plane.Call("GET", inNamespace+path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// awaitPods waits for the controllers, whose pods the namespace admits only at the restricted level.
func (k *kubelet) awaitPods(selector string, count int) []pod {
	k.t.Helper()
	var list struct{ Items []pod }
	harness.Eventually(k.t, fmt.Sprintf("%d pods have %s", count, selector), func() error {
		list.Items = nil
		if err := k.get("pods?labelSelector="+url.QueryEscape(selector), &list); err != nil || len(list.Items) == count {
			return err
		}
		return fmt.Errorf("%d have", len(list.Items))
	})
	return list.Items
}

func (k *kubelet) secretDirectory(name string, items []keyToPath) string {
	var secret struct{ Data map[string][]byte }
	require.NoError(k.t, k.get("secrets/"+name, &secret))
	files := secret.Data
	if items != nil {
		files = map[string][]byte{}
		for _, item := range items {
			files[item.Path] = secret.Data[item.Key]
		}
	}
	directory := k.t.TempDir()
	for file, contents := range files {
		require.NoError(k.t, os.WriteFile(filepath.Join(directory, file), contents, 0o440))
	}
	return directory
}

func (k *kubelet) environment(p pod) map[string]string {
	spec, variables := p.Spec.Containers[0], map[string]string{}
	for _, source := range spec.EnvFrom {
		var configMap struct{ Data map[string]string }
		if err := k.get("configmaps/"+source.ConfigMapRef.Name, &configMap); err != nil {
			require.ErrorContains(k.t, err, "404")
		}
		maps.Copy(variables, configMap.Data)
	}
	fields := map[string]string{
		"metadata.name": p.Metadata.Name,
		// Kubernetes copies this from the machine that the pod is bound to.
		"metadata.labels['topology.kubernetes.io/zone']": fmt.Sprint("zone-", k.started),
	}
	for _, variable := range spec.Env {
		variables[variable.Name] = variable.Value + fields[variable.ValueFrom.FieldRef.FieldPath]
	}
	return variables
}

func (k *kubelet) prepare(p pod) *container {
	k.started++
	spec, address := p.Spec.Containers[0], fmt.Sprint("127.0.1.", k.started)
	variables := k.environment(p)
	replacements := []string{"//0.0.0.0:", "//" + address + ":"}
	for name, value := range variables {
		replacements = append(replacements, "$("+name+")", value)
	}
	for _, volume := range p.Spec.Volumes {
		directory := k.t.TempDir()
		if volume.Secret != nil {
			directory = k.secretDirectory(volume.Secret.SecretName, volume.Secret.Items)
		}
		for _, mount := range spec.VolumeMounts {
			if mount.Name == volume.Name {
				replacements = append(replacements, mount.MountPath+"/", directory+"/")
			}
		}
	}
	args := spec.Command
	if args == nil {
		args = harness.Raftless(k.t)
	}
	args = append(args, spec.Args...)
	env := []string{"TMPDIR=" + k.t.TempDir()}
	for name, value := range variables {
		env = append(env, name+"="+strings.NewReplacer(replacements...).Replace(value))
	}
	probe := func(path string) error { return harness.Probe("http://" + address + ":2381" + path) }
	ready := func() error {
		if err := probe(spec.LivenessProbe.HTTPGet.Path); err != nil {
			return err
		}
		return probe(spec.ReadinessProbe.HTTPGet.Path)
	}
	return &container{harness.NewProcess(k.t, harness.Command{Name: p.Metadata.Name, Args: args, Env: env, Ready: ready}), address}
}

func (k *kubelet) runToCompletion(p pod) {
	process := k.prepare(p)
	process.Launch()
	require.Zero(k.t, process.Wait())
	require.NoError(k.t, k.plane.Send("PATCH", inNamespace+"pods/"+p.Metadata.Name+"/status", `{"status": {"phase": "Succeeded"}}`))
}

func (k *kubelet) expectRefusal(p pod, reason string) {
	process := k.prepare(p)
	process.Launch()
	require.NotZero(k.t, process.Wait())
	require.Contains(k.t, process.Log(), reason)
}
