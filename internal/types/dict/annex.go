package dict

import "github.com/riffledb/riffle/internal/arena"

// Annex returns the bytes that the owner has appended to a value in the Linked
// form. The dict leaves them alone.
func Annex(value []byte) []byte { return value[arena.SizeOf[linked]():] }
