package hash

import "github.com/riffledb/riffle/internal/types/dict"

// Footprint is like [dict.Footprint].
func Footprint(value []byte, samples int) int {
	size := dict.Footprint(value, samples)
	if agenda := agendaOf(value); agenda != nil {
		size += agenda.Footprint()
	}
	return size
}
