package harness

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const isolationMarker = "INTEROP_ISOLATED"

// Isolated reports whether a top-level test has a network and mounts of its own, with nothing but loopback in it.
// If not, it runs the test again in such namespaces, which takes root, and the caller should return.
func Isolated(t *testing.T) bool {
	if os.Getenv(isolationMarker) != "" {
		Run(t, Command{Args: []string{"ip", "link", "set", "lo", "up"}})
		return true
	}
	t.Parallel()
	output := Run(t, Command{
		Args: []string{"unshare", "--net", "--mount", os.Args[0], "-test.v", "-test.run", "^" + t.Name() + "$"},
		Env:  []string{isolationMarker + "=1"},
	})
	t.Log(output)
	if !strings.Contains(output, "--- PASS: "+t.Name()) {
		t.Fatal("the test did not run")
	}
	return false
}

// ReplaceFile shows an isolated test, and no other process, other contents in a file.
func ReplaceFile(t *testing.T, path, contents string) {
	if os.Getenv(isolationMarker) == "" {
		t.Fatal("the test is not isolated")
	}
	replacement := filepath.Join(t.TempDir(), filepath.Base(path))
	must(t, os.WriteFile(replacement, []byte(contents), 0o644))
	must(t, syscall.Mount(replacement, path, "", syscall.MS_BIND, ""))
}
