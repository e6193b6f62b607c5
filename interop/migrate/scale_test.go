package migrate

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"raftless.test/harness"
)

const valueBytes, putsPerTxn = 2000, 128

var anonymousKilobytes = regexp.MustCompile(`RssAnon:\s+(\d+)`)

// TestScale measures a snapshot of SNAPSHOT_MB megabytes, and one of a quarter of that. Without the variable it
// only shows that the measuring works, and judges no timing.
func TestScale(t *testing.T) {
	megabytes, err := strconv.Atoi(os.Getenv("SNAPSHOT_MB"))
	timed := err == nil
	if !timed {
		megabytes = 8
	}
	var took [2]time.Duration
	for i, size := range []int{megabytes / 4, megabytes} {
		t.Run(fmt.Sprint(size, "MB"), func(t *testing.T) { took[i] = measure(t, size, timed) })
	}
	if timed {
		require.Less(t, took[1], 6*took[0], "four times the data should take about four times as long")
	}
}

// measure returns the time that an import and an export take together.
func measure(t *testing.T, megabytes int, timed bool) time.Duration {
	snapshot := snapshotOfSize(t, megabytes)
	started := time.Now()
	etcd := startEtcd(t, "3.7", snapshot)
	etcdToServing := time.Since(started)
	etcd.Kill()
	require.NoError(t, os.RemoveAll(etcd.DataDir))

	node := harness.NewNode(t, harness.NodeOptions{})
	started = time.Now()
	importTime, importMegabytes := watch(t, "import", snapshot, "--data-dir", node.DataDir)
	node.Start()
	toServing := time.Since(started)
	p99, requests := latencyDuringSnapshot(t, node)
	node.Stop()
	exportTime, exportMegabytes := watch(t, "export", filepath.Join(t.TempDir(), "export.db"), "--data-dir", node.DataDir)

	t.Logf("snapshot of %d MB", must(os.Stat(snapshot)).Size()/1e6)
	t.Logf("import %.1f s, %d MB anonymous; export %.1f s, %d MB anonymous", importTime.Seconds(), importMegabytes, exportTime.Seconds(), exportMegabytes)
	t.Logf("to serving: Raftless %.1f s, etcdutl and etcd %.1f s", toServing.Seconds(), etcdToServing.Seconds())
	t.Logf("during a Snapshot: p99 %v over %d puts and gets", p99, requests)
	require.Less(t, max(importMegabytes, exportMegabytes), 500)
	if timed {
		require.Less(t, p99, 50*time.Millisecond)
	}
	return importTime + exportTime
}

// snapshotOfSize has real etcd write random keys until its database has that size.
func snapshotOfSize(t *testing.T, megabytes int) string {
	etcd := startEtcd(t, "3.7")
	defer os.RemoveAll(etcd.DataDir)
	defer etcd.Kill()
	client, value := connect(t, etcd), make([]byte, valueBytes)
	for must(client.Status(t.Context(), etcd.URL)).DbSize < int64(megabytes)*1e6 {
		puts := make([]clientv3.Op, putsPerTxn)
		for i := range puts {
			rand.Read(value)
			puts[i] = clientv3.OpPut("/registry/pods/default/"+rand.Text(), string(value[:valueBytes/4+i*valueBytes/putsPerTxn*3/4]))
		}
		must(client.Txn(t.Context()).Then(puts...).Commit())
	}
	return saveSnapshot(t, client)
}

// watch runs a command, and samples its anonymous memory.
func watch(t *testing.T, args ...string) (took time.Duration, peakMegabytes int) {
	started := time.Now()
	process := harness.NewProcess(t, harness.Command{Args: harness.Raftless(t, args...)})
	for process.Launch(); process.Running(); time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid()))
		if match := anonymousKilobytes.FindSubmatch(status); match != nil {
			peakMegabytes = max(peakMegabytes, must(strconv.Atoi(string(match[1])))/1000)
		}
	}
	require.Zero(t, process.Wait())
	require.Positive(t, peakMegabytes)
	return time.Since(started), peakMegabytes
}

// latencyDuringSnapshot times each request from when it was due, so that a stall counts for all that it delays.
func latencyDuringSnapshot(t *testing.T, node *harness.Server) (p99 time.Duration, requests int) {
	client, saved, measured := connect(t, node), make(chan struct{}), make(chan []time.Duration)
	must(client.Put(t.Context(), "probe", ""))
	go func() {
		var latencies []time.Duration
		for due := time.Now(); ; due = due.Add(5 * time.Millisecond) {
			time.Sleep(time.Until(due))
			must(client.Do(t.Context(), []clientv3.Op{clientv3.OpPut("probe", ""), clientv3.OpGet("probe")}[len(latencies)%2]))
			latencies = append(latencies, time.Since(due))
			select {
			case <-saved:
				measured <- latencies
				return
			default:
			}
		}
	}()
	// The stream is dropped, since a client's own disk is not the node's.
	stream := must(connect(t, node).Snapshot(t.Context()))
	require.Positive(t, must(io.Copy(io.Discard, stream)))
	stream.Close()
	close(saved)
	latencies := slices.Sorted(slices.Values(<-measured))
	return latencies[len(latencies)*99/100], len(latencies)
}
