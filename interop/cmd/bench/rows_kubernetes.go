package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"raftless.test/interop/kubernetes/controlplane"
)

const (
	kubernetesCallers          = 32
	storedConfigMaps  keyspace = "/registry/configmaps/default/"
)

func kubernetesRows() []row {
	return []row{
		{name: "kube", about: "through kube-apiserver: create, update, list and watch 1,000 ConfigMaps", rivals: []string{kine}, prepare: kubernetesWork},
		{name: "kube-start", about: "kube-apiserver's start with 100,000 ConfigMaps", prepare: kubernetesStarts},
	}
}

func configMap(name string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": %q}, "data": {"a": %q}}`,
		name, strings.Repeat("x", largeValueBytes))
}

func (d *deployment) startAPIServer() *controlplane.Plane {
	return controlplane.StartAPIServer(d.scope, strings.Join(d.nodes.URLs(), ","), "--enable-priority-and-fairness=false")
}

func kubernetesWork(d *deployment) trial {
	plane, count, run := d.startAPIServer(), scaled(1000), 0
	return func() []figure {
		run++
		namespace := fmt.Sprint("run-", run)
		collection := "/api/v1/namespaces/" + namespace + "/configmaps"
		d.must(plane.Create("/api/v1/namespaces", namespace))
		empty, err := plane.Get(collection)
		d.must(err)
		ctx, stopWatching := context.WithCancel(context.Background())
		defer stopWatching()
		var events tally
		go followCollection(ctx, plane, collection, empty.Metadata.ResourceVersion, &events)
		// A change counts once the watcher has it.
		timed := func(name string, change func(name string) error) figure {
			start, want := time.Now(), events.Load()+int64(count)
			share(kubernetesCallers, 0, count, func(int) func(int) {
				return func(index int) { d.must(change(fmt.Sprint(index))) }
			})
			d.await(&events, want)
			return rate(name, int64(count), time.Since(start))
		}
		creates := timed("creates", func(name string) error {
			return plane.Send(http.MethodPost, collection, strings.Replace(configMap(name), "default", namespace, 1))
		})
		updates := timed("updates", func(name string) error {
			return plane.Send(http.MethodPatch, collection+"/"+name, `{"data": {"b": "changed"}}`)
		})
		start := time.Now()
		list, err := plane.Get(collection)
		d.must(err)
		d.expect("the length of the list", int64(len(list.Items)), int64(count))
		return []figure{creates, updates, milliseconds("list", time.Since(start))}
	}
}

// followCollection counts events. The API server ends a watch that falls behind, so like an informer it watches again.
func followCollection(ctx context.Context, plane *controlplane.Plane, collection, version string, events *tally) {
	for {
		stream, err := plane.Open(ctx, http.MethodGet, collection+"?watch=1&resourceVersion="+version, "")
		if err != nil {
			return // Any events that are left go missing, which ends the run.
		}
		var event struct {
			Type   string
			Object controlplane.Object
		}
		for decoder := json.NewDecoder(stream); decoder.Decode(&event) == nil && event.Type != "ERROR"; {
			version = event.Object.Metadata.ResourceVersion
			events.Add(1)
		}
		stream.Close()
	}
}

// kubernetesStarts puts the objects straight into the store, as JSON, which the API server reads as well.
func kubernetesStarts(d *deployment) trial {
	share(options.callers, 0, workingSet(), func(caller int) func(int) {
		return func(index int) {
			key := storedConfigMaps.key(nil, index)
			put := &pb.PutRequest{Key: key, Value: []byte(configMap(string(key[len(storedConfigMaps):])))}
			d.call(d.conn(caller), pb.KV_Put_FullMethodName, put, &pb.PutResponse{})
		}
	})
	plane := d.startAPIServer()
	plane.APIServer.Kill()
	return func() []figure {
		defer plane.APIServer.Kill()
		cpuBefore, start := d.cpu(), time.Now()
		plane.APIServer.Start()
		// With this resource version, only a full cache may answer.
		last := fmt.Sprintf("%s?resourceVersion=0&fieldSelector=metadata.name%%3D%09d", controlplane.ConfigMaps, workingSet()-1)
		plane.AwaitCount(d.scope, last, 1)
		return []figure{milliseconds("start to a full cache", time.Since(start)), milliseconds("the store's CPU", d.cpu()-cpuBefore)}
	}
}
