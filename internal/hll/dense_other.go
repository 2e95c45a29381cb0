//go:build !amd64 || purego

package hll

func (u *Union) addDense(s Sketch) { u.addDenseWords(s, 0) }
