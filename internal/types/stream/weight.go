package stream

import "github.com/riffledb/riffle/internal/number"

// The weight of a node is its size in Redis, as a listpack. That is what
// stream-node-max-bytes limits, so it decides where nodes end.

func intWeight(n int64) int {
	switch {
	case uint64(n) < 1<<7:
		return 2
	case -1<<12 <= n && n < 1<<12:
		return 3
	case n == int64(int16(n)):
		return 4
	case -1<<23 <= n && n < 1<<23:
		return 5
	case n == int64(int32(n)):
		return 6
	}
	return 10
}

func textWeight(text []byte) int {
	if len(text) > 0 && text[0] <= '9' {
		if n, ok := number.ParseInt(text); ok {
			return intWeight(n)
		}
	}
	if len(text) < 1<<6 {
		return len(text) + 2
	}
	size := len(text) + 2
	if len(text) >= 1<<12 {
		size += 3
	}
	weight := size + 1
	for ; size >= 1<<7; size >>= 7 {
		weight++
	}
	return weight
}

// textsWeight counts and weighs the texts that make up b.
func textsWeight(b []byte) (count int64, weight int) {
	for ; len(b) > 0; count++ {
		var text []byte
		text, b = cutText(b)
		weight += textWeight(text)
	}
	return count, weight
}

// namesWeight is the weight of a node without its entries or their counts.
func namesWeight(names []byte) int {
	const frame, terminator = 7, 2
	count, weight := textsWeight(names)
	return frame + intWeight(count) + weight + terminator
}

// entryWeight is the weight of an entry with the given body, in the node with the given ID.
func entryWeight(node, id ID, body []byte, sharesNames bool) int {
	const flags, flagsAndID = 2, 3
	count, weight := textsWeight(body)
	if !sharesNames {
		weight += intWeight(count / 2)
		count++
	}
	return flags + intWeight(int64(id.Ms-node.Ms)) + intWeight(int64(id.Seq-node.Seq)) + weight + intWeight(count+flagsAndID)
}

// nodeWeight is the weight of a node without the counts of its entries.
func nodeWeight(n Node) int {
	weight := namesWeight(n.names)
	for e := (Entry{}); n.Next(&e); {
		weight += entryWeight(n.ID, e.ID, e.body, e.sharesNames())
	}
	return weight
}
