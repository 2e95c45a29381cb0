package pubsub

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestHubFollowsModel(t *testing.T) {
	type subscription struct {
		who  int
		kind Kind
		name string
	}
	var hub Hub[int]
	model, names := map[subscription]bool{}, []string{"a", "ab", "b", "a*", "*"}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 5000 {
		s := subscription{random.IntN(4), Kind(random.IntN(int(Kinds))), names[random.IntN(len(names))]}
		var counts, wantCounts Counts
		if random.IntN(3) == 0 {
			counts, model[s] = hub.Subscribe(s.who, s.kind, []byte(s.name)), true
		} else {
			counts = hub.Unsubscribe(s.who, s.kind, s.name)
			delete(model, s)
		}
		var told, want []int
		total := hub.Publish(Channel, []byte(s.name), func(_ Kind, _ []byte, who []int) { told = append(told, who...) })
		for m := range model {
			if m.who == s.who {
				wantCounts[m.kind]++
			}
			prefix, starred := strings.CutSuffix(m.name, "*")
			if m.kind != ShardChannel && m.name == s.name || m.kind == Pattern && starred && strings.HasPrefix(s.name, prefix) {
				want = append(want, m.who)
			}
		}
		slices.Sort(told)
		if slices.Sort(want); counts != wantCounts || total != len(want) || !slices.Equal(told, want) {
			t.Fatalf("step %d: counts %v, want %v; told %v, want %v", step, counts, wantCounts, told, want)
		}
	}
	for s := range model {
		hub.Unsubscribe(s.who, s.kind, s.name)
	}
	if left, subscribers := hub.Census(); left != (Counts{}) || subscribers != 0 {
		t.Errorf("%v names and %d subscribers are left", left, subscribers)
	}
}
