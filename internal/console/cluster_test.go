package console_test

import (
	"context"
	"net/http"
	"strconv"
	"testing"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
)

func rigOf(t *testing.T, m *clustertest.Member) *rig {
	return &rig{t: t, conn: m.Dial(), url: m.Server.ConsoleURL(), client: new(http.Client)}
}

func (r *rig) awaitHealth(want string) {
	r.t.Helper()
	redistest.Eventually(r.t, want, func() bool {
		_, health := r.ask("GET /healthz", "")
		return health == want+"\n"
	})
}

func TestAnyMemberReachesEveryShard(t *testing.T) {
	shards := clustertest.Start(t, 2, 2, "--http", "0")
	r := rigOf(t, shards[0].Follower())
	r.awaitHealth("ok")
	r.run("ACL SETUSER shop on >pw ~a ~b +@all")
	// a is on the second shard, and b on the first.
	r.expect(200, `[{"kind":":","text":"1"},{"kind":"+","text":"OK"}]`, "POST /api/run", `{"commands":[["RPUSH","a","x"],["SET","b","2"]]}`)
	r.expect(200, `{"name":"a","type":"list"},{"name":"b","type":"string"}`, "POST /api/tree", "{}")
	r.expect(200, "WRONGTYPE", "POST /api/run", `{"commands":[["GET","a"]]}`)
	for command, want := range map[string]string{`["GET","d"]`: "NOPERM", `["SORT","a","BY","{a}*"]`: "ACL", `["BLPOP","a","0"]`: "MOVED", `["WATCH","a"]`: "MOVED"} {
		r.expect(200, want, "POST /api/run", `{"commands":[`+command+`]}`, "Basic", "shop:pw")
	}
	if reply := r.conn.Do("GET", "b"); !reply.IsError() {
		t.Errorf("an ordinary client got %s, not a redirect", reply)
	}
	r.expect(200, "\nriffle_cluster_shards 2\n", "GET /metrics", "")
}

func TestHealthOfAMember(t *testing.T) {
	rigOf(t, clustertest.StartMember(t, "--http", "0")).expect(503, "in no shard", "GET /healthz", "")
	shards := clustertest.Start(t, 2, 2, "--http", "0")
	bereft, other := rigOf(t, shards[0].Follower()), rigOf(t, shards[1].Leader())
	bereft.awaitHealth("ok")
	shards[0].Leader().Stop()
	bereft.awaitHealth("no leader")
	other.expect(200, "ok", "GET /healthz", "")
}

func clusterViews(t *testing.T, browser context.Context) {
	blank := rigOf(t, clustertest.StartMember(t, "--http", "0")).openTab(browser)
	blank.visit("cluster")
	blank.see("main", "No slot has an owner yet")
	blank.shoot("cluster-blank")

	shards := clustertest.Start(t, 3, 2, "--http", "0")
	b := rigOf(t, shards[0].Follower()).openTab(browser)
	b.visit("cluster")
	b.see("main", "3 shards · 6 members", "here")
	for i, shard := range shards {
		b.see(".shard:nth-child("+strconv.Itoa(i+1)+") tr:has(strong)", shard.Leader().Addr)
	}
	b.shoot("cluster")
	b.expect(200, "OK", "POST /api/run", `{"commands":[["SET","a","far away"]]}`)
	b.visit("keys?key=a")
	b.see(".page", "far away")
	shards[1].Leader().Stop()
	b.visit("cluster")
	b.see("main", "Unreachable", "No leader", "Some slots are not being served")
	b.shoot("cluster-down")
}
