package consensus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/vfs"
)

func TestWritesReachEveryMemberAndSurviveAPowerLoss(t *testing.T) {
	for _, size := range []int{1, 3, 5} {
		simulate(t, 1, Options{}, func(w *world) {
			nodes := w.form(1, size)
			w.write(nodes[0], "a")
			w.must(nodes[0].Compact(w.Context()))
			w.write(nodes[0], "b")
			var disks []*vfs.Mem
			for _, n := range nodes {
				disks = append(disks, w.crash(n, vfs.PowerLoss))
			}
			for i, n := range nodes {
				w.start(n.id, disks[i])
			}
			w.write(w.leader(), "c")
			w.converge("a;b;c;")
		})
	}
}

func TestOpenAppliesWhatWasCommitted(t *testing.T) {
	simulate(t, 1, Options{KeepInMemory: 1}, func(w *world) {
		nodes := w.form(1, 3)
		w.write(nodes[0], "a")
		w.write(nodes[0], "b")
		w.converge("a;b;")
		for _, n := range nodes {
			w.stop(n)
		}
		if got := w.start(2, nodes[1].mem).contents(); got != "a;b;" {
			w.Errorf("the machine holds %q", got)
		}
	})
}

func TestAnIsolatedLeaderAnswersNothingAndIsRebuilt(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		old := w.form(1, 3)[0]
		w.write(old, "a")
		w.isolate(old)
		start := time.Now()
		var clients sync.WaitGroup
		for _, text := range []string{"", "lost"} {
			clients.Go(func() {
				if _, ok := old.run(text, time.Minute); ok {
					w.Errorf("%q was acknowledged", text)
				}
			})
		}
		w.write(w.leader(), "b")
		if took := time.Since(start); took > 2*time.Second {
			w.Errorf("the group took %v to be writable", took)
		}
		clients.Wait()
		w.eventually("the lost write was undone", func() bool { return old.contents() == "a;" })
		w.net.Heal()
		w.converge("a;b;")
	})
}

func TestAReadOnAGroupOfOneDoesNotWait(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		n := w.form(1, 1)[0]
		w.write(n, "a")
		r := n.tape.reign
		if r.Confirm() > r.Passed() {
			w.Error("a read waits though no write is under way")
		}
		if round := r.Append([]byte("b;")); r.Confirm() != round {
			w.Error("a read does not wait for the write that it saw")
		}
	})
}

func TestSlowSyncsCostNoElection(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 3)
		term := nodes[0].Status().Term
		nodes[0].slow.SetDelay(5 * time.Second)
		if _, ok := nodes[0].run("a", 20*time.Millisecond); !ok {
			w.Error("the followers' syncs did not overlap the leader's")
		}
		for _, n := range nodes {
			n.slow.SetDelay(3 * time.Second)
		}
		if _, ok := nodes[0].run("b", 2*time.Second); ok {
			w.Error("a write was acknowledged before a majority had synced it")
		}
		w.write(nodes[0], "c")
		if now := nodes[0].Status().Term; now != term {
			w.Errorf("the term went from %d to %d", term, now)
		}
	})
}

func TestTransferLosesAndRebuildsNothing(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 3)
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() {
				for ok := true; ok; {
					_, ok = nodes[0].run("x", time.Minute)
				}
			})
		}
		time.Sleep(50 * time.Millisecond)
		w.must(nodes[0].Transfer(w.Context(), 3))
		clients.Wait()
		if w.leader() != nodes[2] || nodes[0].restores != 1 {
			w.Errorf("member %d leads, and the old leader was restored %d times", w.leader().id, nodes[0].restores)
		}
		w.converge(nodes[0].contents())
	})
}

func TestAFailedTransferLeadsAgain(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 3)
		time.Sleep(time.Second)
		w.isolate(nodes[2])
		if nodes[0].Transfer(w.Context(), 3) == nil {
			w.Error("an isolated member took over")
		}
		w.eventually("the leader led again", nodes[0].leads)
		w.write(nodes[0], "a")
	})
}

func TestMembersCatchUpFromDiskAndFromSnapshots(t *testing.T) {
	for _, compact := range []bool{false, true} {
		simulate(t, 1, Options{KeepInMemory: 1000}, func(w *world) {
			nodes := w.form(1, 3)
			disk := w.crash(nodes[2], vfs.PowerLoss)
			for i := range 60 {
				w.write(nodes[0], fmt.Sprint(i))
				if compact && i == 30 {
					w.must(nodes[0].Compact(w.Context()))
				}
			}
			late := w.start(3, disk)
			w.blank(4)
			w.must(nodes[0].AddMember(w.Context(), memberOf(4)))
			w.converge(nodes[0].contents())
			if got := late.Status().SnapshotIndex > 0; got != compact {
				w.Errorf("compacted: %v, but was sent a snapshot: %v", compact, got)
			}
			w.start(3, w.crash(late, vfs.PowerLoss))
			w.write(nodes[0], "end")
			w.converge(nodes[0].contents())
		})
	}
}

func TestTheLogStaysBoundedWithADeadFollower(t *testing.T) {
	simulate(t, 1, Options{KeepInMemory: 4 << 10, CompactAfter: 32 << 10}, func(w *world) {
		nodes := w.form(1, 3)
		w.crash(nodes[2], vfs.ProcessCrash)
		leader := nodes[0]
		for range 400 {
			w.write(leader, strings.Repeat("x", 1000))
			leader.tape.mu.Lock()
			leader.data = nil // As if each write replaced the last.
			leader.tape.mu.Unlock()
			var held int64
			leader.peek(func() { held = leader.log.bytesAfter(0) })
			if size := leader.Status().LogSize; held > 4<<10 || size > 96<<10 {
				w.Fatalf("the log takes %d bytes of memory and %d of disk", held, size)
			}
		}
	})
}

func TestALargeRoundIsAppliedWholeOrNotAtAll(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 3)
		large := strings.Repeat("0123456", 3*pieceSize/7)
		w.write(nodes[0], large)
		w.converge(large + ";")
		before := nodes[1].Status().Committed
		go nodes[0].run(large+large+large+large, time.Minute)
		w.must(nodes[1].await(w.Context(), func() bool { return nodes[1].log.settled > before+1 }))
		w.crash(nodes[0], vfs.ProcessCrash)
		w.write(w.leader(), "after")
		w.converge(large + ";after;")
	})
}

func TestManyWritesMakeALargeRoundToo(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 2)
		leader := nodes[0].tape
		for i := range 7 {
			effects := []byte(strings.Repeat(fmt.Sprint(i), pieceSize/4<<(i%4)) + ";")
			leader.data = append(leader.data, effects...)
			leader.reign.Append(effects)
		}
		w.converge(leader.contents())
	})
}

func TestAFullDiskRefusesWritesAndRecovers(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		n := w.form(1, 1)[0]
		n.mem.SetCapacity(n.mem.Used())
		if err := n.tape.reign.Reserve(pieceSize); !vfs.IsFull(err) {
			w.Errorf("Reserve returned %v", err)
		}
		large := strings.Repeat("x", pieceSize)
		if _, ok := n.run(large, time.Second); ok {
			w.Error("a write that did not fit was acknowledged")
		}
		n.mem.SetCapacity(1 << 30)
		w.write(n, "a")
		w.start(1, w.crash(n, vfs.PowerLoss))
		w.converge(large + ";a;")
	})
}

func TestAFailedSyncStopsTheMember(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		n := w.form(1, 1)[0]
		n.mem.FailSyncs(vfs.ErrCrashed)
		if _, ok := n.run("a", time.Minute); ok {
			w.Error("the write was acknowledged")
		}
		if err := <-n.fatal; !errors.Is(err, journal.ErrSyncFailed) {
			w.Errorf("the member failed with %v", err)
		}
	})
}

func wantError(w *world, err error, text string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		w.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestAMemberThatLostItsDiskTakesNoPart(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 3)
		w.isolate(nodes[1])
		w.write(nodes[0], "a")
		w.crash(nodes[2], vfs.PowerLoss)
		amnesiac := w.blank(3)
		wantError(w, nodes[0].AddMember(w.Context(), memberOf(3)), "has lost the files")

		// Its vote would elect member 2, which lacks the write.
		disk := w.crash(nodes[0], vfs.PowerLoss)
		w.net.Heal()
		time.Sleep(10 * time.Second)
		if nodes[1].leads() || !amnesiac.Status().Blank {
			w.Fatal("the member voted under its old id")
		}
		w.stop(amnesiac)
		w.start(1, disk)
		w.blank(4)
		w.must(w.leader().RemoveMember(w.Context(), 3))
		w.must(w.leader().AddMember(w.Context(), memberOf(4)))
		wantError(w, w.leader().AddMember(w.Context(), memberOf(3)), "was removed")
		w.converge("a;")
	})
}

func TestAMemberPutBackFromACopyStops(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes, backup := w.form(1, 3), vfs.NewMem(1)
		w.stop(nodes[2])
		names, _ := nodes[2].mem.List(".")
		for _, name := range names {
			data, _ := vfs.ReadFile(nodes[2].mem, name)
			w.must(vfs.WriteAtomic(backup, name, func(w io.Writer) error { _, err := w.Write(data); return err }))
		}
		n := w.start(3, nodes[2].mem)
		w.write(nodes[0], "a")
		w.converge("a;")
		w.stop(n)
		wantError(w, <-w.start(3, backup).fatal, "put back from a copy")
	})
}

func TestARemovedMemberStops(t *testing.T) {
	for _, learner := range []bool{false, true} {
		for _, absent := range []bool{false, true} {
			simulate(t, 1, Options{}, func(w *world) {
				leader, leaving := w.form(1, 2)[0], w.blank(3)
				w.must(leader.AddMember(w.Context(), Member{ID: 3, Address: addressOf(3), Learner: learner}))
				time.Sleep(time.Second)
				if absent {
					w.isolate(leaving)
				}
				w.must(leader.RemoveMember(w.Context(), 3))
				time.Sleep(time.Second)
				w.net.Heal()
				select {
				case err := <-leaving.fatal:
					wantError(w, err, ErrRemoved.Error())
				case <-time.After(3 * time.Second):
					w.Errorf("learner %v, absent %v: it runs on", learner, absent)
				}
			})
		}
	}
}

func TestARemovedMemberStopsWithNobodyLeftToAsk(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 2)
		w.must(nodes[0].RemoveMember(w.Context(), 2))
		time.Sleep(100 * time.Millisecond)
		w.stop(nodes[0])
		w.eventually("it stopped", func() bool { return len(nodes[1].fatal) > 0 })
	})
}

func TestChangesThatWouldBreakTheGroupAreRefused(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes, ctx := w.form(1, 3), w.Context()
		wantError(w, nodes[1].Found(ctx, addressOf(2)), ErrNotBlank.Error())
		wantError(w, nodes[1].RemoveMember(ctx, 3), ErrNotLeader.Error())
		wantError(w, nodes[0].RemoveMember(ctx, 1), "must take over first")
		wantError(w, nodes[0].Transfer(ctx, 9), "not a voting member")
		wantError(w, nodes[0].AddMember(ctx, Member{ID: 9, Address: addressOf(2)}), "it is member 2")
		w.stop(nodes[2])
		time.Sleep(time.Second)
		wantError(w, nodes[0].RemoveMember(ctx, 2), "too few")
		w.must(nodes[0].AddMember(ctx, memberOf(2)))
	})
}

func TestGroupsDoNotMix(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 3)
		w.write(nodes[0], "ours")
		w.stop(nodes[2])
		stranger := w.form(3, 1)[0] // With the same id, at the same address.
		w.write(stranger, "theirs")
		time.Sleep(5 * time.Second)
		if got := stranger.contents(); got != "theirs;" || !stranger.leads() {
			w.Errorf("the other group holds %q", got)
		}
		wantError(w, stranger.AddMember(w.Context(), memberOf(2)), "another group")
	})
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for want, damage := range map[string]func(fs vfs.FS, name string){
		"bad checksum": func(fs vfs.FS, name string) {
			if f, err := fs.OpenWritable(name); err == nil && strings.HasSuffix(name, ".snapshot") {
				_, _ = f.WriteAt([]byte("?"), snapshotHeaderSize)
			}
		},
		"snapshot is missing":  removeIfSuffix(".snapshot"),
		".snapshot is missing": removeIfSuffix(".journal"),
	} {
		simulate(t, 1, Options{}, func(w *world) {
			n := w.form(1, 1)[0]
			w.write(n, "a")
			w.must(n.Compact(context.Background()))
			w.stop(n)
			_, err := w.open(2, n.mem)
			wantError(w, err, "belongs to member 1")
			names, _ := n.mem.List(".")
			for _, name := range names {
				damage(n.mem, name)
			}
			_, err = w.open(1, n.mem)
			wantError(w, err, want)
		})
	}
}

func removeIfSuffix(suffix string) func(vfs.FS, string) {
	return func(fs vfs.FS, name string) {
		if strings.HasSuffix(name, suffix) {
			_ = fs.Remove(name)
		}
	}
}
