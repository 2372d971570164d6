package server_test

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/edge"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

func fetchPage(t *testing.T, c *http.Client, url string) (status int, body string) {
	t.Helper()
	response, err := c.Get(url)
	servertest.Must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	servertest.Must(t, err)
	return response.StatusCode, string(content)
}

func TestMetricsAreOnTheirOwnListener(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t), func(c *server.Config) { c.MetricsListen = "127.0.0.1:0" })
	admin := s.Default(t)
	door := specAgent(admin).Door("docs")
	door.Call("doc_read", servertest.Args{"path": "spec/a.md"})
	door.Call("doc_read", servertest.Args{"path": "hr/pay.md"})
	auditVerifies(t, admin)

	_, metrics := fetchPage(t, http.DefaultClient, s.MetricsURL)
	for _, want := range []string{
		`postern_http_requests_total{route="project-door",status="200"} 2`,
		`postern_http_request_duration_seconds_count{route="project-door"} 2`,
		`postern_decisions_total{allowed="false",code="path_not_allowed"} 1`,
		`postern_audit_failing_tenants 0`,
		`go_sql_max_open_connections{db_name="writes"} 1`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if status, _ := fetchPage(t, http.DefaultClient, s.URL+"/metrics"); status != http.StatusNotFound {
		t.Errorf("the public listener answers /metrics with %d", status)
	}
}

func TestTracesFollowTheStandardVariables(t *testing.T) {
	for disabled, wantSpans := range map[string]bool{"": true, "true": false} {
		var mu sync.Mutex
		var exported string
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			mu.Lock()
			defer mu.Unlock()
			exported += string(body)
		}))
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
		t.Setenv("OTEL_SERVICE_NAME", "side-door")
		t.Setenv("OTEL_SDK_DISABLED", disabled)
		s := servertest.Start(t, storetest.SQLite(t))
		agent := specAgent(s.Default(t))
		agent.Door("docs").Call("doc_read", servertest.Args{"path": "spec/a.md"})
		agent.Door("docs").Call("doc_read", servertest.Args{"path": "hr/pay.md"})
		servertest.Must(t, s.Close())
		collector.Close()

		for text, want := range map[string]bool{
			"side-door": wantSpans, "tools/call doc_read": wantSpans, "path_not_allowed": wantSpans, "pay.md": false, agent.Token: false,
		} {
			if strings.Contains(exported, text) != want {
				t.Errorf("with OTEL_SDK_DISABLED=%s, %s in the traces is not %v", disabled, text, want)
			}
		}
	}
}

func TestTLSFromFiles(t *testing.T) {
	// It lends a certificate for loopback, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	servertest.Must(t, err)
	save := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "pem")
		servertest.Must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	s := servertest.Start(t, storetest.SQLite(t), func(c *server.Config) {
		c.TLSCert, c.TLSKey = save("CERTIFICATE", lender.Certificate().Raw), save("PRIVATE KEY", key)
	})
	if status, _ := fetchPage(t, lender.Client(), s.URL+"/readyz"); status != http.StatusOK || !strings.HasPrefix(s.PublicURL, "https://") {
		t.Errorf("%s answers %d", s.PublicURL, status)
	}
	if status, _ := fetchPage(t, http.DefaultClient, strings.Replace(s.URL, "https", "http", 1)+"/readyz"); status != http.StatusBadRequest {
		t.Errorf("plain HTTP is answered with %d", status)
	}
}

func TestAClientsAddressComesOnlyFromANamedProxy(t *testing.T) {
	for trusted, want := range map[string]string{"": "127.0.0.1", "127.0.0.2": "127.0.0.1", "127.0.0.0/8": "203.0.113.7"} {
		admin := servertest.Start(t, storetest.SQLite(t), func(c *server.Config) {
			if trusted != "" {
				c.TrustedProxies = make(edge.Proxies, 1)
				servertest.Must(t, c.TrustedProxies[0].UnmarshalText([]byte(trusted)))
			}
		}).Default(t)
		header := http.Header{"X-Forwarded-For": {"198.51.100.1, 203.0.113.7"}, "X-Real-Ip": {"198.51.100.2"}}
		response, err := admin.Do(t.Context(), http.MethodPut, "/projects/docs", header, nil)
		servertest.Must(t, err)
		servertest.Must(t, response.Body.Close())
		if got := auditRecords(t, admin, "project", "docs")[0].Address; got != want {
			t.Errorf("trusting %q, the address is %s, want %s", trusted, got, want)
		}
	}
}
