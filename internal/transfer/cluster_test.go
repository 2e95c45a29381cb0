package transfer

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/slot"
)

func TestClustersAreReadAndWrittenWhole(t *testing.T) {
	t.Parallel()
	addrs, nodes := redistest.StartRedisCluster(t, "--repl-diskless-sync-delay", "0"), [2]*redistest.Conn{}
	for i, addr := range addrs {
		nodes[i] = redistest.Dial(t, addr)
	}
	file := `{"type":"function","value":` + strconv.Quote(library) + "}\n"
	for _, key := range []string{"a", "{tag}b", "}{", "{}c"} { // A repeated member takes the way of large sets.
		file += `{"key":"` + key + `","type":"set","value":[1,1]}` + "\n"
	}
	file += strings.Join(numbered(nil, 500, `{"key":"k%d","value":"v"}`), "\n")
	expect(t, load(t, addrs[0], Import{}, file), "Imported 504 keys and 1 function library.\n")
	for _, node := range nodes {
		expect(t, node.Do("FCALL", "hello", "0").Text, "hi")
	}
	for _, scan := range []bool{false, true} {
		path, said := export(t, addrs[1], Export{File: "all.rdb", Scan: scan})
		expectParts(t, said, "Exported 504 keys and 1 function library, not of one instant")
		expectParts(t, load(t, addrs[0], Import{File: path}, ""), "Left out 504 keys and 1 function library: already there")
	}
	expectParts(t, load(t, addrs[0], Import{}, `{"key":"k","db":1,"value":1}`), "line 1", "cannot select database 1")

	moving := strconv.Itoa(int(slot.Of([]byte("b"))))
	must(t, nodes[1], "CLUSTER", "SETSLOT", moving, "IMPORTING", nodes[0].Do("CLUSTER", "MYID").Text)
	must(t, nodes[0], "CLUSTER", "SETSLOT", moving, "MIGRATING", nodes[1].Do("CLUSTER", "MYID").Text)
	expect(t, load(t, addrs[0], Import{}, `{"key":"b","value":1}`), "Imported 1 key.\n")
	expect(t, nodes[1].Do("CLUSTER", "COUNTKEYSINSLOT", moving).Text, "1")
	err := (&Export{File: standardStream, Format: "jsonl", Options: at(t, addrs[0])}).run(t.Context(), io.Discard, io.Discard)
	expectParts(t, fmt.Sprint(err), "changing hands")
}
