//go:build !amd64 || purego

package hll

func (u *Union) addDense(s Sketch) { u.addDenseWords(s, 0) }
func (u *Union) pack(out []byte)   { u.packWords(out, 0) }
