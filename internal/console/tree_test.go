package console_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type entry struct {
	Name    string
	Count   int
	TooLong bool
}

// level returns everything directly inside a prefix. Names are as in JSON, a
// character to a byte.
func (r *rig) level(prefix, separator string) (entries []entry) {
	for after := (*string)(nil); ; {
		var level struct {
			Entries []entry
			Next    *string
		}
		r.post("/api/tree", map[string]any{"prefix": prefix, "separator": separator, "after": after}, &level)
		if entries, after = append(entries, level.Entries...), level.Next; after == nil {
			return entries
		}
	}
}

// fold is the model of a level.
func fold(keys []string, prefix, separator string) (entries []entry) {
	groups := map[string][]string{}
	for _, key := range keys {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			if name, _, nested := strings.Cut(rest, separator); nested && separator != "" {
				rest = name + separator
			}
			groups[rest] = append(groups[rest], key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if group := groups[name]; len(group) == 1 {
			entries = append(entries, entry{Name: group[0]})
		} else if inside := fold(group, prefix+name, separator); len(inside) == 1 {
			entries = append(entries, inside[0])
		} else {
			entries = append(entries, entry{Name: prefix + name, Count: len(group)})
		}
	}
	return entries
}

func TestTreeAgreesWithModel(t *testing.T) {
	r := newRig(t, "")
	for seed := range uint64(8) {
		random, alphabet := rand.New(rand.NewPCG(seed, 0)), []rune("::/ab\x00ÿ0123456789")[:3+2*seed]
		keys, args := map[string]bool{}, []string{"MSET"}
		for range 10 << seed {
			key := []rune([]string{"", "deep:er:", "b"}[random.IntN(3)])
			for range random.IntN(7) {
				key = append(key, alphabet[random.IntN(len(alphabet))])
			}
			keys[string(key)], args = true, append(args, strings.ReplaceAll(string(key), "ÿ", "\xff"), "")
		}
		r.do("FLUSHALL")
		r.do(args...)
		for _, prefix := range []string{"", "b", "deep:", "deep:er:", "absent"} {
			for _, separator := range []string{":", "/", ""} {
				if got, want := r.level(prefix, separator), fold(slices.Collect(maps.Keys(keys)), prefix, separator); !slices.Equal(got, want) {
					t.Fatalf("seed %d: %q folded at %q is\n%+v, want\n%+v", seed, prefix, separator, got, want)
				}
			}
		}
	}
}

func TestTreeSkipsOverFolders(t *testing.T) {
	r := newRig(t, "")
	r.do("EVAL", "for i = 1, 30000 do redis.call('SET', i % 3 .. ':' .. i, '') end", "0")
	r.run("CONFIG RESETSTAT")
	if got := r.level("", ":"); !slices.Equal(got, []entry{{"0:", 10000, false}, {"1:", 10000, false}, {"2:", 10000, false}}) {
		t.Errorf("got %+v", got)
	}
	if stats := r.do("INFO", "commandstats").Text; !strings.Contains(stats, "cmdstat_keypage:calls=7,") {
		t.Errorf("three folders took\n%s", stats)
	}
}

func TestTreeGetsPastHugeNames(t *testing.T) {
	r := newRig(t, "")
	for i := range 40 {
		r.do("SET", fmt.Sprintf("%02d%s", i, strings.Repeat("x", 20_000)), "")
	}
	got := r.level("", ":")
	if len(got) != 40 || !got[39].TooLong || len(got[39].Name) > 10_000 {
		t.Errorf("got %d entries, the last of %d bytes", len(got), len(got[len(got)-1].Name))
	}
}
