// Package console gives an embedded Riffle the http setting, which serves the
// web console and metrics. Import it for that effect alone:
//
//	import _ "github.com/riffledb/riffle/console"
//
//	server, err := riffle.Start(riffle.Options{Args: []string{"--http", "8080"}})
//
// It is apart from package riffle because it brings in the Prometheus library,
// and with that package expvar, which adds /debug/vars to http.DefaultServeMux.
package console

import (
	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/embedded"
)

func init() { embedded.Console = console.Start }
