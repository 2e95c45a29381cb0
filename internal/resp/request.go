package resp

// AppendRequest appends a command as a client would send it.
func AppendRequest(b []byte, args ...[]byte) []byte {
	w := Writer{Buf: b}
	w.Array(len(args))
	for _, arg := range args {
		w.Bulk(arg)
	}
	return w.Buf
}
