package command

import (
	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

// spread sends a client's message to this member's listeners and, in a cluster,
// to the other members. It counts only the former, as Redis does.
func (p *publisher) spread(from *Session, m message, mark uint64) (listeners int) {
	if from.cluster != nil {
		from.cluster.Spread(from, m.kind, m.channel, m.text, mark)
	}
	return p.send(m, mark)
}

// NewDeliverer returns a function that gives this member's listeners a message
// from another member. One goroutine at a time may call it.
func (e *Engine) NewDeliverer() func(kind pubsub.Kind, channel, text []byte) {
	p := &publisher{hub: &e.channels}
	return func(kind pubsub.Kind, channel, text []byte) { p.send(message{kind, channel, text}, 0) }
}

// reviewChannels has the client drop the shard channels whose slots have left.
// Any goroutine may call it.
func (s *Session) reviewChannels() {
	s.mail.mu.Lock()
	s.mail.rerouted = true
	s.postAndUnlock(nil, 0)
}

func (s *Session) dropDepartedChannels(w *resp.Writer) {
	for _, name := range s.engine.channels.Subscriptions(s, pubsub.ShardChannel) {
		if !s.cluster.View().Serves(slot.Of([]byte(name))) {
			s.setSubscriptions(s.engine.channels.Unsubscribe(s, pubsub.ShardChannel, name))
			s.confirm(w, pubsub.ShardChannel, "sunsubscribe", []byte(name), true)
		}
	}
}
