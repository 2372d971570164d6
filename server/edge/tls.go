package edge

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const reloadEvery = 10 * time.Second

// TLSConfig serves the certificate in the given PEM files, and picks up a
// renewed one without a restart.
func TLSConfig(certFile, keyFile string, logger *slog.Logger) (*tls.Config, error) {
	files := &certificateFiles{certFile: certFile, keyFile: keyFile, logger: logger}
	if err := files.load(time.Now()); err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return files.at(time.Now()), nil },
	}, nil
}

type certificateFiles struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	tried   time.Time
}

func (f *certificateFiles) load(now time.Time) error {
	f.tried = now
	certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return fmt.Errorf("load the TLS certificate %s with the key %s: %w", f.certFile, f.keyFile, err)
	}
	f.current = &certificate
	return nil
}

// at keeps the last good pair, since a renewal replaces one file before the other.
func (f *certificateFiles) at(now time.Time) *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now.Sub(f.tried) >= reloadEvery {
		if err := f.load(now); err != nil {
			f.logger.Warn("keeping the previous TLS certificate", "error", err)
		}
	}
	return f.current
}
