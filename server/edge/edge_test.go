package edge

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestClientAddress(t *testing.T) {
	proxies := make(Proxies, 2)
	if err := errors.Join(proxies[0].UnmarshalText([]byte("10.0.0.0/8")), proxies[1].UnmarshalText([]byte(" ::1"))); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ name, peer, headers, want string }{
		{"a stranger's header", "192.0.2.1:5", "198.51.100.1", "192.0.2.1:5"},
		{"loopback is not trusted unless named", "127.0.0.1:5", "198.51.100.1", "127.0.0.1:5"},
		{"one proxy", "10.0.0.1:5", "198.51.100.1", "198.51.100.1:0"},
		{"a forged hop", "10.0.0.1:5", "10.9.9.9, 203.0.113.7, 198.51.100.1", "198.51.100.1:0"},
		{"two proxies on two lines", "[::1]:5", "203.0.113.7\n2001:db8::1,10.0.0.2", "[2001:db8::1]:0"},
		{"a mapped peer and a port", "[::ffff:10.0.0.1]:5", "198.51.100.1:4711", "198.51.100.1:0"},
		{"no header", "10.0.0.1:5", "", "10.0.0.1:5"},
		{"junk", "10.0.0.1:5", "198.51.100.1, unknown", "10.0.0.1:5"},
		{"only proxies", "10.0.0.1:5", "10.0.0.3, 10.0.0.2", "10.0.0.3:0"},
	} {
		if got := proxies.client(test.peer, strings.Split(test.headers, "\n")); got != test.want {
			t.Errorf("%s: the client is %s, want %s", test.name, got, test.want)
		}
	}
	for _, text := range []string{"", "proxy.example.com", "0.0.0.0/0", "::/0"} {
		if new(Proxy).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q is accepted as a proxy", text)
		}
	}
}

func selfSigned(t *testing.T, serial int64) (certificate, key []byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(err, certificateErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestARenewedCertificateIsServedOnceBothFilesAreInPlace(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	files := &certificateFiles{certFile: filepath.Join(dir, "cert"), keyFile: filepath.Join(dir, "key"), logger: slog.New(slog.DiscardHandler)}
	if _, err := TLSConfig(files.certFile, files.keyFile, files.logger); err == nil {
		t.Error("missing files are accepted")
	}
	first, firstKey := selfSigned(t, 1)
	second, secondKey := selfSigned(t, 2)
	for _, step := range []struct {
		certificate, key []byte
		want             int64
	}{{first, firstKey, 1}, {second, firstKey, 1}, {second, secondKey, 2}} {
		if err := errors.Join(os.WriteFile(files.certFile, step.certificate, 0o600), os.WriteFile(files.keyFile, step.key, 0o600)); err != nil {
			t.Fatal(err)
		}
		now = now.Add(reloadEvery)
		if got := files.at(now).Leaf.SerialNumber.Int64(); got != step.want {
			t.Errorf("serving certificate %d, want %d", got, step.want)
		}
	}
}
