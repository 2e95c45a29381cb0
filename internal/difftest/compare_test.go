package difftest

import (
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/redistest"
)

type reply = redistest.Reply

// A comparison reports whether Riffle's reply to args is as good as Redis's.
type comparison func(args []string, got, want reply) bool

// orBytes applies c only where the replies differ and neither is an error.
func (c comparison) orBytes(args []string, got, want reply) bool {
	return got.Raw == want.Raw || c != nil && !got.IsError() && !want.IsError() && c(args, got, want)
}

// anyOrder accepts the same elements in another order.
func anyOrder(_ []string, got, want reply) bool { return sameGroups(got, want, 1) }

// anyPairOrder accepts the same pairs, of a map or a flat array, in another order.
func anyPairOrder(_ []string, got, want reply) bool { return sameGroups(got, want, 2) }

func sameGroups(got, want reply, size int) bool {
	return got.Kind == want.Kind && len(got.Items) > 0 && slices.Equal(sortedGroups(got.Items, size), sortedGroups(want.Items, size))
}

func sortedGroups(items []reply, size int) (groups []string) {
	for group := range slices.Chunk(items, size) {
		raw := ""
		for _, item := range group {
			raw += item.Raw
		}
		groups = append(groups, raw)
	}
	slices.Sort(groups)
	return groups
}

// sameShape accepts any scalars in the same arrangement, for replies that are random.
func sameShape(args []string, got, want reply) bool {
	return got.Kind == want.Kind && got.IsNil() == want.IsNil() &&
		slices.EqualFunc(got.Items, want.Items, func(g, w reply) bool { return sameShape(args, g, w) })
}

// within accepts positive integers that are as close as two clocks make them.
func within(tolerance int64) comparison {
	return func(_ []string, got, want reply) bool {
		g, _ := strconv.ParseInt(got.Text, 10, 64)
		w, _ := strconv.ParseInt(want.Text, 10, 64)
		return got.Kind == want.Kind && g > 0 && w > 0 && max(g-w, w-g) <= tolerance
	}
}

// sameEncoding accepts two confusions. Riffle names a string's encoding by its
// content, but Redis calls an integer embstr if INCRBYFLOAT made it. Redis also
// calls a hash listpackex after a try at setting a deadline that set none.
func sameEncoding(_ []string, got, want reply) bool {
	return got.Text == "int" && want.Text == "embstr" || got.Text == "listpack" && want.Text == "listpackex"
}
