package riffletest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/riffletest"
)

// These are the examples in docs/embedding.md.

func TestSessionsExpire(t *testing.T) {
	server := riffletest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()

	client.Set(t.Context(), "session", "ada", time.Hour)
	server.Advance(time.Hour)
	if err := client.Get(t.Context(), "session").Err(); !errors.Is(err, redis.Nil) {
		t.Errorf("the session has not expired: %v", err)
	}
}

func TestWorkerGivesUp(t *testing.T) {
	server := riffletest.Start(t)
	client := redis.NewClient(&redis.Options{Dialer: server.Dial})
	defer client.Close()

	outcome := make(chan error)
	go func() { outcome <- client.BLPop(t.Context(), time.Hour, "jobs").Err() }()
	server.AwaitBlocked(1)
	server.Advance(time.Hour)
	if err := <-outcome; !errors.Is(err, redis.Nil) {
		t.Errorf("BLPOP has not timed out: %v", err)
	}
}
