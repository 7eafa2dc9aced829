//go:build linux

package nodeset

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pd"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const ownerVariable = "NODESET_TEST_PD"

// TestMain doubles as a tidb-server, and as a ddlfuzz that freezes a node and waits to be killed.
func TestMain(m *testing.M) {
	switch address := os.Getenv(ownerVariable); {
	case len(os.Args) > 1 && os.Args[1] == "-config":
		serveAsNode()
	case address != "":
		s, err := Start(context.Background(), os.Args[0], Options{PD: address, Nodes: 2, Leases: Short}, func(string) {})
		must(err)
		_, err = s.Apply(context.Background(), script.Freeze, 1)
		must(err)
		fmt.Println(s.nodes[0].entry.ID, s.nodes[1].entry.ID)
		time.Sleep(time.Hour)
	}
	os.Exit(m.Run())
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// serveAsNode opens two ports, and keeps itself registered under its process id.
func serveAsNode() {
	flags, values := flag.NewFlagSet("", flag.PanicOnError), map[string]*string{}
	for _, name := range strings.Fields("config socket temp-dir host P status-host status store path advertise-address lease") {
		values[name] = flags.String(name, "", "")
	}
	must(flags.Parse(os.Args[1:]))
	config, err := os.ReadFile(*values["config"])
	must(err)
	entry := fmt.Sprintf(`{"ddl_id": "p%08d", "ip": "127.0.0.1", "listening_port": %s, "status_port": %s, "server_id": %[1]d, "labels": {"ddlfuzz": "%[4]s"}}`,
		os.Getpid(), *values["P"], *values["status"], regexp.MustCompile(`ddlfuzz = '(\w+)'`).FindSubmatch(config)[1])
	tell := func(what string) {
		response, err := http.Post("http://"+*values["path"]+"/"+what, "", strings.NewReader(entry))
		must(err)
		must(response.Body.Close())
	}
	for _, port := range []string{"P", "status"} {
		listener, err := net.Listen("tcp", "127.0.0.1:"+*values[port])
		must(err)
		go func() {
			must(http.Serve(listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/ddl/owner/resign" {
					tell("resign")
				}
			})))
		}()
	}
	for range time.Tick(10 * time.Millisecond) {
		tell("register")
	}
}

// fakePD keeps entries and leases as etcd does, but a lease expires only when the test says so.
type fakePD struct {
	address string

	mu       sync.Mutex
	entries  map[string]pd.Entry
	revision int64
	// left is what each lease has left, in seconds.
	left    int
	revoked []pd.Lease
}

func startPD(t *testing.T) *fakePD {
	f := &fakePD{entries: map[string]pd.Entry{}, left: 60}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.address = server.Listener.Addr().String()
	return f
}

func (f *fakePD) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fakePD) put(key, value string, lease pd.Lease) {
	if _, there := f.entries[key]; !there {
		f.revision++
		f.entries[key] = pd.Entry{Key: []byte(key), Value: []byte(value), Lease: lease, Created: f.revision}
	}
}

func (f *fakePD) expire(leases ...pd.Lease) {
	maps.DeleteFunc(f.entries, func(_ string, e pd.Entry) bool { return slices.Contains(leases, e.Lease) })
}

func (f *fakePD) keys() (keys []string) {
	f.locked(func() { keys = slices.Sorted(maps.Keys(f.entries)) })
	return keys
}

// leasesOf returns those for a node's election, entry, schema syncer and server id.
func leasesOf(n pd.Node) []pd.Lease {
	first := pd.Lease(n.ServerID * 10)
	return []pd.Lease{first, first + 1, first + 2, first + 3}
}

func (f *fakePD) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body bytes.Buffer
	_, _ = body.ReadFrom(r.Body)
	var n pd.Node
	var q struct {
		Key []byte
		End []byte   `json:"range_end"`
		ID  pd.Lease `json:"ID,string"`
	}
	if json.Unmarshal(body.Bytes(), &q) != nil || json.Unmarshal(body.Bytes(), &n) != nil {
		return // its node was killed meanwhile
	}
	within := func(key string, _ pd.Entry) bool { return key >= string(q.Key) && key < string(q.End) }
	var answer struct {
		KVs     []pd.Entry `json:"kvs,omitempty"`
		Left    int        `json:"TTL,string"`
		Granted int        `json:"grantedTTL,string"`
	}
	f.locked(func() {
		switch leases := leasesOf(n); r.URL.Path {
		case "/register":
			if running(n.ID) {
				f.put("/tidb/ddl/fg/owner/x"+n.ID, n.ID, leases[0])
				f.put("/tidb/server/info/"+n.ID, body.String(), leases[1])
				f.put("/tidb/ddl/all_schema_versions/"+n.ID, "0", leases[2])
				f.put("/tidb/server_id/"+fmt.Sprint(n.ServerID), "0", leases[3])
				f.put("/topology/tidb/"+n.Address()+"/info", "{}", 0)
			}
		case "/resign":
			f.expire(leases[0])
		case "/v3/kv/range":
			for key, e := range f.entries {
				if within(key, e) {
					answer.KVs = append(answer.KVs, e)
				}
			}
		case "/v3/kv/deleterange":
			maps.DeleteFunc(f.entries, within)
		case "/v3/lease/revoke":
			f.expire(q.ID)
			f.revoked = append(f.revoked, q.ID)
		case "/v3/lease/timetolive":
			answer.Left, answer.Granted = f.left, 90
		}
	})
	_ = json.NewEncoder(w).Encode(answer)
}

// stateOf returns the letter of a process's state, or 0 if it is gone.
func stateOf(id string) byte {
	stat, _ := os.ReadFile("/proc/" + strings.TrimLeft(id, "p0") + "/stat")
	if _, rest, found := bytes.Cut(stat, []byte(") ")); found && rest[0] != 'Z' {
		return rest[0]
	}
	return 0
}

func running(id string) bool { return stateOf(id) != 0 && stateOf(id) != 'T' }
