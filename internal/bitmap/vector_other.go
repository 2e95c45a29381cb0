//go:build !amd64 || purego

package bitmap

func count(b []byte) int { return countWords(b) }

func andVectors(_, _ []byte) int    { return 0 }
func orVectors(_, _ []byte) int     { return 0 }
func andNotVectors(_, _ []byte) int { return 0 }
