package command

import "github.com/riffledb/riffle/internal/resp"

// insertArray makes an array of the n replies since mark.
func insertArray(w *resp.Writer, mark, n int) { w.Insert(mark, func() { w.Array(n) }) }

func writeStrings(w *resp.Writer, texts []string) {
	w.Array(len(texts))
	for _, text := range texts {
		w.BulkString(text)
	}
}

func writeTextField(w *resp.Writer, name, value string) {
	w.BulkString(name)
	w.BulkString(value)
}

func writeIntField(w *resp.Writer, name string, value int64) {
	w.BulkString(name)
	w.Int64(value)
}
