package registration

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRefusedRedirects(t *testing.T) {
	for _, uri := range []string{
		"", "/callback", "example.com/callback", "example.com:8080/callback", "https:callback", "https:///callback",
		"http://example.com/", "http://localhost.example.com/", "http://127.0.0.1.example.com/", "http://localhost@example.com/",
		"https://example.com/#a", "https://user@example.com/", `https://example.com\.other.example/`, "https://exämple.com/", "https://ex%C3%A4mple.com/",
		"https://example.com/a b", "https://example.com/\n", " https://example.com/", "https://example.com/" + strings.Repeat("a", maxURI),
		"javascript:alert(1)", "JavaScript://example.com/%0aalert(1)", "data:text/html,a", "file:///etc/passwd", "blob:https://example.com/a", "ftp://example.com/",
	} {
		if _, err := ParseRedirect(uri); err == nil {
			t.Errorf("%q is accepted", uri)
		}
	}
}

func TestRedirectsMatchExactly(t *testing.T) {
	registered := []string{"https://example.com/cb", "http://localhost:1/cb?a=1", "http://127.0.0.1:2/", "cursor://app/cb"}
	for uri, want := range map[string]bool{
		"https://example.com/cb": true, "http://localhost/cb?a=1": true, "http://localhost:9/cb?a=1": true, "http://127.0.0.1:9": true, "cursor://app/cb": true,
		"https://example.com/cb/": false, "https://example.com:8443/cb": false, "https://example.com/CB": false, "https://example.com/cb?a": false,
		"https://example.com/cb/../x": false, "https://a.example.com/cb": false, "https://example.com/%63b": false, "cursor://app:1/cb": false,
		"http://localhost:1/cb": false, "http://127.0.0.1:1/cb?a=1": false, "https://localhost:1/cb?a=1": false, "http://127.0.0.2:2/": false,
	} {
		r, err := ParseRedirect(uri)
		if err != nil || r.Among(registered) != want {
			t.Errorf("%s: want %t (%v)", uri, want, err)
		}
	}
}

func FuzzRedirect(f *testing.F) {
	for _, seed := range []string{"https://example.com/cb?a=1", "http://[::1]:80", "HTTP://localhost:/", "com.example.app:/cb", "http://%6cocalhost/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, uri string) {
		r, err := ParseRedirect(uri)
		if err != nil {
			return
		}
		sent, err := url.Parse(r.With(url.Values{"postern": {"a b"}}))
		if err != nil || sent.Host != r.parsed.Host || !strings.HasSuffix(sent.RawQuery, "postern=a%20b") || !r.Among([]string{uri}) {
			t.Errorf("%q is answered at %v (%v)", uri, sent, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"client_name": " a\u202e\n\u0000b ", "redirect_uris": ["https://example.com/"]}`))
	f.Add([]byte(`{"client_name": "` + strings.Repeat("é ", 100) + `", "redirect_uris": ["http://localhost"]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		m, err := Parse(body)
		if err == nil && (len([]rune(m.Name)) > maxName || strings.ContainsAny(m.Name, "\x00\n\u202e") || len(m.RedirectURIs) == 0) {
			t.Errorf("accepted %+v", m)
		}
	})
}

func TestSpecialUseAddresses(t *testing.T) {
	for want, addresses := range map[error]string{
		nil: "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8",
		errSpecialAddress: `0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.2 168.63.129.16 169.254.169.254 172.31.255.255 192.0.0.192 192.168.0.1
			198.19.0.1 203.0.113.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2001::1
			2001:db8::1 2002:a00:1:: fd00:ec2::254 fe80::1 2606:4700::1%eth0 ff02::1 name`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := refuseSpecialUse("tcp", net.JoinHostPort(address, "443"), nil); !errors.Is(got, want) {
				t.Errorf("%s: got %v, want %v", address, got, want)
			}
		}
	}
}

func TestDefaultTransportIsGuarded(t *testing.T) {
	own := httptest.NewServer(http.NotFoundHandler())
	defer own.Close()
	response, err := NewDocuments(nil).client.Get(own.URL)
	if err == nil {
		_ = response.Body.Close()
	}
	if !errors.Is(err, errSpecialAddress) {
		t.Errorf("fetching from the test's own listener gives %v", err)
	}
}

func TestRefusedDocumentURLs(t *testing.T) {
	for _, id := range []string{
		"http://app.example/c", "https://app.example", "https://app.example/", "https://app.example/a/../c", "https://app.example/%2e/c",
		"https://app.example/c#a", "https://u:p@app.example/c", "https://localhost/c", "https://10.0.0.1/c", "https://[::1]/c",
	} {
		if _, err := DocumentHost(id); err == nil {
			t.Errorf("%s is accepted", id)
		}
	}
}

// network answers requests without sending them anywhere.
type network func(*http.Request) (*http.Response, error)

func (n network) RoundTrip(r *http.Request) (*http.Response, error) { return n(r) }

func TestFetch(t *testing.T) {
	const id, good = "https://app.example/c", `{"client_id": "https://app.example/c", "client_name": "App", "redirect_uris": ["http://localhost/"]`
	const withKey = good + `, "token_endpoint_auth_method": "private_key_jwt"`
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, good + "}", ""},
		{302, good + "}", "status 302"},
		{203, good + "}", "status 203"},
		{200, good + strings.Repeat(" ", MaxBytes) + "}", "8 KiB"},
		{200, "<html>", "not a JSON object"},
		{200, `{"client_id": "https://app.example/C"}`, "not its own URL"},
		{200, good + `, "token_endpoint_auth_method": "client_secret_post"}`, "shared secret"},
		{200, withKey + "}", `"none"`},
		{200, withKey + `, "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"]}`, ""},
		{200, strings.Replace(good, "App", " ", 1) + "}", "client_name"},
		{200, strings.Replace(good, `"http://localhost/"`, "", 1) + "}", "redirect_uris"},
	} {
		requests := 0
		m, err := NewDocuments(network(func(*http.Request) (*http.Response, error) {
			requests++
			return &http.Response{StatusCode: c.status, Header: http.Header{"Location": {id + "2"}}, Body: io.NopCloser(strings.NewReader(c.body))}, nil
		})).Fetch(t.Context(), id)
		if requests != 1 || (c.want == "") != (m.Name == "App") || c.want != "" && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d %.60s: %d requests gave %+v, %v", c.status, c.body, requests, m, err)
		}
	}
}

func TestFetchGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := NewDocuments(network(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})).Fetch(t.Context(), "https://app.example/c")
		if err == nil || time.Since(start) != fetchTimeout {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}
