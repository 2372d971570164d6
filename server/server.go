// Package server wires Postern's packages into one HTTP server.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/postern-mcp/postern/server/edge"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// shutdownGrace outlasts the longest call, which is a grep at its time limit.
const shutdownGrace = 20 * time.Second

// Server is a running replica.
type Server struct {
	*Services
	// URL reaches the server from this machine, and PublicURL from anywhere.
	URL, PublicURL string
	// MetricsURL is "" unless metrics are on.
	MetricsURL string

	config Config
	// stopping ends when Close begins. Requests that wait for news end with it.
	stopping context.Context //nolint:containedctx // it is the server's lifetime
	stop     context.CancelFunc
	failed   chan error
	// cleanups run in reverse order.
	cleanups []func() error
	closing  sync.Once
	closeErr error
}

// Start opens the store, sets it up if it is empty, and serves until Close.
func Start(ctx context.Context, config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Server{config: config, failed: make(chan error, 1)}
	s.stopping, s.stop = context.WithCancel(context.Background())
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	config := &s.config
	claim, err := claimDataDir(config.DataDir, config.Alone)
	if err != nil {
		return err
	}
	s.onClose(claim.release)
	engine, err := policy.New(policy.Options{GlobalTools: config.GlobalTools, OperatorPolicy: config.Policy})
	if err != nil {
		return err
	}
	st, err := store.Open(ctx, config.DataDir, config.Database)
	if err != nil {
		return err
	}
	s.onClose(st.Close)
	if err := setUp(ctx, st, config); err != nil {
		return err
	}
	// A share that was killed with its server could not say that it had stopped.
	if err := st.ExpireShares(ctx); err != nil {
		return err
	}
	listener, err := s.listen(ctx)
	if err != nil {
		return err
	}
	s.PublicURL = cmp.Or(config.PublicURL, s.URL)
	config.PublicURL = s.PublicURL

	s.Services = newServices(config, st, engine)
	s.runServices()
	handler, err := s.front(ctx, s.routes())
	if err != nil {
		return err
	}
	s.serve(listener, handler)
	return claim.announce(s.URL, listener.Addr().String(), config)
}

// runServices keeps their background work going until the last request has ended.
func (s *Server) runServices() {
	ctx, cancel := context.WithCancel(context.Background())
	var background sync.WaitGroup
	s.run(ctx, &background)
	if keep := s.config.AuditRetention; keep > 0 {
		background.Go(func() { s.Audit.Retain(ctx, keep) })
	}
	s.onClose(func() error {
		cancel()
		background.Wait()
		s.Replica.Close()
		return s.Audit.Close(context.Background())
	})
}

func (s *Server) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ConnContext:       edge.WithConn,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	}()
	s.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			s.config.Logger.Warn("cut off requests that outlasted the shutdown", "grace", shutdownGrace)
			return server.Close()
		}
		return nil
	})
}

func (s *Server) onClose(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

// Wait serves until ctx ends or the listener fails, and then closes the server.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return s.Close()
	case err := <-s.failed:
		return errors.Join(err, s.Close())
	}
}

// Close finishes the calls in flight, writes the rest of the audit log and closes the store.
func (s *Server) Close() error {
	s.closing.Do(func() {
		s.stop()
		for _, cleanup := range slices.Backward(s.cleanups) {
			s.closeErr = errors.Join(s.closeErr, cleanup())
		}
	})
	return s.closeErr
}
