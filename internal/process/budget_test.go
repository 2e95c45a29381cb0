package process

import "testing"

func TestAPortionShrinksWithTheHeapsRoom(t *testing.T) {
	defer budget.Store(nil)
	for data, want := range map[int64]int{0: 256 << 20, 1792 << 20: 64 << 20, 4 << 30: leastCeiling / 4} {
		budget.Store(&Budget{Addresses: 1 << 40, Resident: 2 << 30, Outside: func() int64 { return data }})
		if got := Portion(256 << 20); got != want {
			t.Errorf("beside %d bytes of data: got %d, want %d", data, got, want)
		}
	}
}
