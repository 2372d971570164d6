package server_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/browsertest"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/server/signin/provider"
	"github.com/postern-mcp/postern/store/storetest"
)

// talker is a program that the test talks to line by line.
type talker struct {
	t     *testing.T
	in    io.Writer
	lines *bufio.Scanner
}

func startTalker(t *testing.T, command *exec.Cmd) talker {
	t.Helper()
	in, err := command.StdinPipe()
	servertest.Must(t, err)
	out, err := command.StdoutPipe()
	servertest.Must(t, err)
	command.Stderr = t.Output()
	servertest.Must(t, command.Start())
	stuck := time.AfterFunc(2*time.Minute, func() { _ = command.Process.Kill() })
	// The test's context has ended the program by then.
	t.Cleanup(func() { stuck.Stop(); _ = command.Wait() })
	return talker{t, in, bufio.NewScanner(out)}
}

// await returns the next line that starts with the prefix.
func (p talker) await(prefix string) string {
	p.t.Helper()
	for p.lines.Scan() {
		if strings.HasPrefix(p.lines.Text(), prefix) {
			return p.lines.Text()
		}
		p.t.Log(p.lines.Text())
	}
	p.t.Fatalf("the program ended without printing %q", prefix)
	return ""
}

func unusedLoopbackAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// startManualsProxy runs nginx with the block in the manual, and returns its certificate's file.
func startManualsProxy(t *testing.T, address, upstream string) string {
	manual, err := os.ReadFile("../docs/sign-in.md")
	servertest.Must(t, err)
	dir, lender := t.TempDir(), httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	servertest.Must(t, err)
	block := strings.NewReplacer("listen 443", "listen "+address, "/etc/postern", dir, "http://127.0.0.1:8484", upstream).
		Replace(string(regexp.MustCompile("(?s)```nginx(.*?)```").FindSubmatch(manual)[1]))
	block += "client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;"
	for name, content := range map[string][]byte{
		"fullchain.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		"privkey.pem":   pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"nginx.conf":    []byte("daemon off; master_process off; pid nginx.pid; events {} http { access_log off; " + block + "}"),
	} {
		servertest.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	startTalker(t, exec.CommandContext(t.Context(), storetest.Program(t, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr"))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			servertest.Must(t, connection.Close())
			return filepath.Join(dir, "fullchain.pem")
		}
		if time.Now().After(deadline) {
			t.Fatalf("nginx did not start: %v", err)
		}
	}
}

func TestFromBareURLToToolCall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		library string
		proxied bool
	}{{"sdk", false}, {"client", true}} {
		t.Run(c.library, func(t *testing.T) {
			identities := startTalker(t, servertest.Node(t, "provider.mjs"))
			oidc := provider.Config{Issuer: identities.await("http"), ClientID: "postern", ClientSecret: "provider-secret"}
			front := unusedLoopbackAddress(t)
			m := newTeam(t, storetest.SQLite(t), func(config *server.Config) {
				if config.OIDC = oidc; c.proxied {
					config.PublicURL = "https://" + front
				}
			})
			fmt.Fprintln(identities.in, m.first.PublicURL+"/oidc/callback")
			identities.await("ready")
			tenant := m.first.PublicURL + "/brain/default"
			node := servertest.Node(t, "connect.mjs", c.library, tenant+"/mcp/docs")
			if c.proxied {
				node.Env = append(node.Environ(), "NODE_EXTRA_CA_CERTS="+startManualsProxy(t, front, m.first.URL))
			}
			agent, b := startTalker(t, node), browsertest.Start(t, chromedp.IgnoreCertErrors)

			// A long address shows that the proxy's buffers hold the sign-in's headers.
			b.Open(agent.await(tenant) + "&padding=" + strings.Repeat("a", 2300))
			b.Type("[name=login]", "ana")
			b.Type("[name=password]", "any")
			b.Follow("[type=submit]")
			b.Follow("[type=submit]")
			if page := b.Text("main"); !containsEach(page, "Notes assistant", "127.0.0.1", "docs", "Read and write", "spec/", "Signed in as ana") {
				t.Fatalf("the consent page says:\n%s", page)
			}
			b.Screenshots("consent")
			if b.Follow("[value=allow]"); b.Text("body") != "Connected." {
				t.Fatalf("consenting leads to %s", b.URL())
			}
			for _, when := range []string{"at first", "after a refresh"} {
				if result := agent.await(`"`); !strings.HasSuffix(result, `}\none\n"`) {
					t.Errorf("%s the tool answers %s", when, result)
				}
			}

			b.Open(tenant + "/signout")
			b.Screenshots("sign-out")
			if b.Follow("button"); b.Text("h1") != "You are signed out" {
				t.Errorf("signing out leads to %s", b.Text("main"))
			}
		})
	}
}

func containsEach(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func TestAuthorizationConformance(t *testing.T) {
	t.Parallel()
	m := newTeam(t, storetest.SQLite(t))
	callback := unusedLoopbackAddress(t)
	_, port, _ := net.SplitHostPort(callback)
	a := m.app(m.register(servertest.Args{"redirect_uris": []string{"http://127.0.0.1/callback"}}).ClientID, "http://"+callback+"/callback")
	tool := startTalker(t, servertest.Node(t, servertest.Conformance, "authorization",
		"--url", m.issuer, "--client-id", a.id, "--resource", m.issuer+"/mcp/docs", "--port", port))

	// With no provider, and by keyboard.
	b := browsertest.Start(t)
	b.Open(tool.await(m.issuer + "/oauth/authorize"))
	b.Screenshots("sign-in")
	b.Open(m.admin.LoginLink("ana"))
	b.Screenshots("login-link")
	// ":focus" would also need the window to have the focus, which a headless one may lack.
	for deadline := time.Now().Add(time.Minute); !browsertest.Run(b, chromedp.Evaluate[bool](`document.activeElement.matches("button")`)); {
		if time.Now().After(deadline) {
			t.Fatal("the link's button does not take the focus")
		}
	}
	b.Load(chromedp.KeyEvent("\r"))
	b.Load(chromedp.KeyEvent("\t\t\r"))
	for _, want := range []string{"authorization-server-metadata-endpoint: 2 passed, 0 failed", "authorization-code-grant: 1 passed, 0 failed"} {
		if got := tool.await("✓ "); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	m.admin.SetAccess("docs", "{default: deny, access: []}")
	if b.Open(a.authorizeURL()) != http.StatusForbidden {
		t.Errorf("with no entry, the page says %s", b.Text("main"))
	}
	b.Screenshots("no-entry")
	if b.Open(a.authorizeURL("redirect_uri", a.redirect+"/elsewhere")) != http.StatusBadRequest {
		t.Errorf("an unregistered redirect leads to %s", b.URL())
	}
	b.Screenshots("bad-redirect")
}
