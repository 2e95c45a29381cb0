package console_test

import (
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/riffledb/riffle"
	_ "github.com/riffledb/riffle/console"
)

func Example() {
	server, err := riffle.Start(riffle.Options{Args: []string{"--http", "0"}}) // Any free port.
	if err != nil {
		log.Fatal(err)
	}
	response, err := http.Get(server.ConsoleURL() + "/healthz")
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	defer response.Body.Close()
	health, _ := io.ReadAll(response.Body)
	fmt.Print(string(health))
	// Output: ok
}
