package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/postern-mcp/postern/server/edge"
	"github.com/postern-mcp/postern/server/telemetry"
)

// exportGrace is how long a shutdown waits for a collector to take the last spans.
const exportGrace = 3 * time.Second

// listen opens the public listener and sets s.URL.
func (s *Server) listen(ctx context.Context) (net.Listener, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.onClose(func() error {
		_ = listener.Close() // serving closes it too
		return nil
	})
	s.URL = localURL(listener.Addr(), &s.config)
	if s.config.TLSCert == "" {
		return edge.Gathering(listener), nil
	}
	secure, err := edge.TLSConfig(s.config.TLSCert, s.config.TLSKey, s.config.Logger)
	return tls.NewListener(listener, secure), err
}

// localURL is the listener's own URL if it is reachable over loopback, unless
// its certificate is for a public name.
func localURL(address net.Addr, config *Config) string {
	at, _ := netip.ParseAddrPort(address.String())
	switch {
	case config.TLSCert != "":
		return cmp.Or(config.PublicURL, "https://"+at.String())
	case at.Addr().IsUnspecified():
		return fmt.Sprintf("http://127.0.0.1:%d", at.Port())
	case at.Addr().IsLoopback():
		return "http://" + at.String()
	}
	return config.PublicURL
}

// front wraps the routes in what the operator asked for, and in nothing else.
func (s *Server) front(ctx context.Context, handler http.Handler) (http.Handler, error) {
	traces, err := telemetry.NewTraces(ctx, s.config.Logger)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	if traces != nil {
		handler = traces.Wrap(handler)
		s.onClose(func() error {
			ctx, cancel := context.WithTimeout(context.Background(), exportGrace)
			defer cancel()
			if err := traces.Close(ctx); err != nil {
				s.config.Logger.Warn("the last traces were not sent", "error", err)
			}
			return nil
		})
	}
	if s.config.MetricsListen != "" {
		metrics := telemetry.NewMetrics(s.Store, s.Audit)
		handler = metrics.Wrap(handler)
		if err := s.serveMetrics(ctx, metrics.Handler()); err != nil {
			return nil, err
		}
	}
	return s.config.TrustedProxies.Wrap(handler), nil
}

func (s *Server) serveMetrics(ctx context.Context, handler http.Handler) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.config.MetricsListen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --metrics-listen", err)
	}
	s.MetricsURL = "http://" + listener.Addr().String() + "/metrics"
	s.config.Logger.Info("serving metrics", "url", s.MetricsURL)
	s.serve(listener, handler)
	return nil
}
