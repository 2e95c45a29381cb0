package server_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// registers is the state of a few keys, with 0 for one that is missing.
type registers [6]int

// A step is a request on keys a and b, as commands and as its effect on the model.
type step struct {
	commands [][]string
	apply    func(*registers) (reply string)
}

func randomStep(rng *rand.Rand, value int) step {
	a := rng.IntN(len(registers{}))
	b := (a + 1 + rng.IntN(len(registers{})-1)) % len(registers{})
	keyA, keyB, text := fmt.Sprint("k", a), fmt.Sprint("k", b), strconv.Itoa(value)
	show := func(n int) string {
		if n == 0 {
			return "(nil)"
		}
		return fmt.Sprintf(`"%d"`, n)
	}
	switch rng.IntN(5) {
	case 0:
		return step{[][]string{{"MSET", keyA, text, keyB, text}}, func(r *registers) string {
			r[a], r[b] = value, value
			return "OK"
		}}
	case 1:
		return step{[][]string{{"MGET", keyA, keyB}}, func(r *registers) string {
			return "[" + show(r[a]) + ", " + show(r[b]) + "]"
		}}
	case 2:
		return step{[][]string{{"RENAME", keyA, keyB}}, func(r *registers) string {
			if r[a] == 0 {
				return "(error) ERR no such key"
			}
			r[a], r[b] = 0, r[a]
			return "OK"
		}}
	case 3:
		return step{[][]string{{"MULTI"}, {"INCR", keyA}, {"GET", keyB}, {"EXEC"}}, func(r *registers) string {
			r[a]++
			return fmt.Sprintf("[(integer) %d, %s]", r[a], show(r[b]))
		}}
	}
	return step{[][]string{{"DBSIZE"}}, func(r *registers) string {
		return fmt.Sprint("(integer) ", len(slices.DeleteFunc(slices.Clone(r[:]), func(n int) bool { return n == 0 })))
	}}
}

func TestConcurrentCommandsAreLinearizable(t *testing.T) {
	const clients, stepsEach = 4, 1500
	model := porcupine.Model{
		Init: func() any { return registers{} },
		Step: func(state, input, output any) (bool, any) {
			r := state.(registers)
			return input.(step).apply(&r) == output, r
		},
	}
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		var clock atomic.Int64
		var wg sync.WaitGroup
		history := make([]porcupine.Operation, clients*stepsEach)
		for client := range clients {
			conn, rng := redistest.Dial(t, s.Addr), rand.New(rand.NewPCG(1, uint64(client)))
			wg.Go(func() {
				for i := client * stepsEach; i < (client+1)*stepsEach; i++ {
					st := randomStep(rng, 1000*(i+1))
					history[i] = porcupine.Operation{ClientId: client, Input: st, Call: clock.Add(1)}
					for _, command := range st.commands {
						history[i].Output = conn.Do(command...).String()
					}
					history[i].Return = clock.Add(1)
				}
			})
		}
		wg.Wait()
		if !porcupine.CheckOperations(model, history) {
			t.Fatal("no order of the commands explains the replies")
		}
	})
}

// TestPipelinesKeepAnInvariant keeps both loops running at once, as the
// round trips of the test above seldom do.
func TestPipelinesKeepAnInvariant(t *testing.T) {
	const accounts, rounds, depth = 40, 30, 100
	s := servertest.Start(t)
	readAll := []string{"MGET"}
	for i := range accounts {
		readAll = append(readAll, fmt.Sprint("account", i))
	}
	var wg sync.WaitGroup
	for client := range 4 {
		conn, rng := redistest.Dial(t, s.Addr), rand.New(rand.NewPCG(2, uint64(client)))
		wg.Go(func() {
			for range rounds {
				var pipeline string
				for range depth {
					pipeline += fmt.Sprintf("MULTI\nDECR account%d\nINCR account%d\nEXEC\n", rng.IntN(accounts), rng.IntN(accounts))
				}
				conn.SendRaw(pipeline)
				conn.Send(readAll...)
				for range 4 * depth {
					conn.Receive()
				}
				sum := 0
				for _, balance := range conn.Receive().Items {
					n, _ := strconv.Atoi(balance.Text) // A missing account holds 0.
					sum += n
				}
				if sum != 0 {
					t.Errorf("the balances sum to %d", sum)
					return
				}
			}
		})
	}
	wg.Wait()
}
