package slot

import (
	"slices"
	"testing"
)

// The slots are what Redis's CLUSTER KEYSLOT gives.
func TestOf(t *testing.T) {
	for key, want := range map[string]Slot{"": 0, "123456789": 12739, "foo": 12182, "a{foo}b{c}": 12182, "{foo": 13308} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("Of(%q) = %d, want %d", key, got, want)
		}
	}
}

func TestOfAtEveryLength(t *testing.T) {
	var key []byte
	var sum uint16
	for b := byte(200); len(key) < 40; b += 3 {
		key, sum = append(key, b), sum^uint16(b)<<8
		for range 8 {
			sum = sum<<1 ^ sum>>15*0x1021
		}
		if got := Of(key); got != Slot(sum%Count) {
			t.Errorf("Of(%q) = %d, want %d", key, got, sum%Count)
		}
	}
}

func TestTag(t *testing.T) {
	for key, want := range map[string]string{"a{}{b}": "a{}{b}", "a{{b}}": "{b", "}{b}": "b"} {
		if got := Tag([]byte(key)); string(got) != want {
			t.Errorf("Tag(%q) = %q, want %q", key, got, want)
		}
	}
}

func TestSetRanges(t *testing.T) {
	var set Set
	set.Add(All)
	set.Remove(Range{1, 63})
	want := []Range{{0, 0}, {64, Count - 1}}
	if got := slices.Collect(set.Ranges()); !slices.Equal(got, want) || set.Len() != Count-63 {
		t.Errorf("got %v, of %d slots; want %v", got, set.Len(), want)
	}
}
