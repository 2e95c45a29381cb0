package server

// CatchUp does at once what has fallen due since [Options.Clock] was moved by hand.
func (s *Server) CatchUp() {
	if s.enter() {
		defer s.running.Done()
		s.engine.CatchUp()
	}
}

// BlockedClients counts the clients that wait in a blocking command.
func (s *Server) BlockedClients() int { return s.engine.BlockedClients() }

// enter joins the goroutines that Close waits for, unless it is too late.
func (s *Server) enter() bool {
	s.listenersMu.Lock()
	defer s.listenersMu.Unlock()
	if s.done.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}
