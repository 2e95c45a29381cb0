package replica

const (
	chunkSize = 64 << 10
	// keptSpares is enough for the chunks that a busy stream passes through between trims.
	keptSpares = 16
)

// A backlog holds the latest bytes of the stream: those from offset start up to
// end. Every chunk but the last is full.
type backlog struct {
	start, end     int64
	chunks, spares [][]byte
}

// append reports whether that took more memory.
func (b *backlog) append(p []byte) (grew bool) {
	b.end += int64(len(p))
	for len(p) > 0 {
		if n := len(b.chunks); n == 0 || len(b.chunks[n-1]) == chunkSize {
			b.chunks, grew = append(b.chunks, b.newChunk()), true
		}
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(p), chunkSize-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
	return grew
}

func (b *backlog) newChunk() (chunk []byte) {
	if len(b.spares) == 0 {
		return make([]byte, 0, chunkSize)
	}
	last := len(b.spares) - 1
	chunk, b.spares = b.spares[last][:0], b.spares[:last]
	return chunk
}

func (b *backlog) has(offset int64) bool { return b.start <= offset && offset <= b.end }

// read appends up to limit bytes from an offset that the backlog has.
func (b *backlog) read(dst []byte, offset int64, limit int) []byte {
	for at, end := offset-b.start, min(b.end, offset+int64(limit))-b.start; at < end; {
		piece := b.chunks[at/chunkSize][at%chunkSize:]
		piece = piece[:min(int64(len(piece)), end-at)]
		dst, at = append(dst, piece...), at+int64(len(piece))
	}
	return dst
}

// dropBefore frees the chunks that lie wholly before an offset.
func (b *backlog) dropBefore(offset int64) {
	for ; b.start+chunkSize <= min(offset, b.end); b.start += chunkSize {
		if len(b.spares) < keptSpares {
			b.spares = append(b.spares, b.chunks[0])
		}
		b.chunks[0], b.chunks = nil, b.chunks[1:]
	}
}
