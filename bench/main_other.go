//go:build !linux

package main

import "log"

func main() {
	log.SetFlags(0)
	log.Fatal("bench: Linux is needed, for epoll, core pinning and per-process CPU clocks")
}
