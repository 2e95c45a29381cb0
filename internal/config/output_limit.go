package config

import (
	"strconv"
	"strings"
	"time"
)

// OutputLimits say how far each class of client may fall behind in reading.
type OutputLimits struct{ Normal, Replica, PubSub OutputLimit }

// An OutputLimit disconnects a client whose unsent bytes reach Hard, or stay at
// Soft or above for longer than Grace. A size of 0 is no limit.
type OutputLimit struct {
	Hard, Soft int64
	Grace      time.Duration
}

// parseOutputLimits takes what bufferLimits returns when it is given every class.
func parseOutputLimits(value string) OutputLimits {
	words := strings.Fields(value)
	class := func(i int) OutputLimit {
		var n [3]int64
		for j := range n {
			n[j], _ = strconv.ParseInt(words[4*i+1+j], 10, 64) // A size too large becomes the largest.
		}
		return OutputLimit{n[0], n[1], time.Duration(n[2]) * time.Second}
	}
	return OutputLimits{class(0), class(1), class(2)}
}
