package consensus

import (
	"strings"
	"testing"
	"time"
)

func TestALeaderWithAFullDiskHandsOver(t *testing.T) {
	large := strings.Repeat("x", pieceSize)
	for name, fill := range map[string]func(*node){
		"refusing": func(n *node) { _ = n.tape.reign.Reserve(pieceSize) },
		"stalled":  func(n *node) { n.run(large, time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, Options{}, func(w *world) {
				full := w.form(1, 3)[0]
				full.mem.SetCapacity(full.mem.Used())
				fill(full)
				time.Sleep(time.Second)
				heir := w.leader()
				if heir == full {
					w.Error("it still leads")
				}
				full.mem.SetCapacity(1 << 30)
				w.write(heir, "a")
				w.converge(heir.contents())
			})
		})
	}
}

func TestALeaderWithAFullDiskStaysIfItIsNeeded(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 3)
		w.isolate(nodes[2])
		time.Sleep(time.Second)
		nodes[0].mem.SetCapacity(nodes[0].mem.Used())
		_ = nodes[0].tape.reign.Reserve(pieceSize)
		time.Sleep(time.Second)
		if w.leader() != nodes[0] {
			w.Error("it handed over")
		}
	})
}

func TestAMemberWithAFullDiskIsNotElected(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 5)
		full := nodes[1]
		full.mem.SetCapacity(full.mem.Used())
		w.write(nodes[0], strings.Repeat("x", pieceSize))
		time.Sleep(time.Second)
		full.standForElection()
		w.eventually("the leader stood down", func() bool { return !nodes[0].leads() })
		heir := w.leader()
		if heir == full {
			w.Error("it leads")
		}
		w.write(heir, "b")
		full.mem.SetCapacity(1 << 30)
		w.converge(heir.contents())
	})
}
