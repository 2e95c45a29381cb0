package dict

import (
	"github.com/riffledb/riffle/internal/object"
)

// Anticipate adds to env.Batch the search for name in r, a dict in the Linked
// form. Like the batch, it needs no lock and r may be a guess.
func Anticipate(env *object.Env, r object.Record, name []byte) {
	env.Batch.Add(tableOf(r.Value()), env.Hasher.Position(name))
}
