package token_test

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/store/token"
)

const secret = "ABCdef0123456789ghijklmn"

var grammar = regexp.MustCompile(`\Avk_([A-Za-z0-9._-]{1,128})_([A-Za-z0-9]{24,128})\z`)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"vk_acme_" + secret, "vk_a_b-c.d_" + secret, "vk__" + secret, "vk_" + secret, "VK_acme_" + secret, "",
		"vk_acme_" + secret[1:], "vk_acme_" + secret + "\n", "vk_acmé_" + secret, "vk_acme_" + strings.Repeat("a", 129),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		scope, secret, err := token.Parse(text)
		prefix, prefixErr := token.Prefix(text)
		want := grammar.FindStringSubmatch(text)
		if want == nil {
			if !errors.Is(err, token.ErrMalformed) || !errors.Is(prefixErr, token.ErrMalformed) {
				t.Fatalf("accepted: %v, %v", err, prefixErr)
			}
			return
		}
		if err != nil || scope != want[1] || secret != want[2] || prefix != "vk_"+scope+"_"+secret[:10] {
			t.Fatalf("got %q, %q and prefix %q (%v)", scope, secret, prefix, err)
		}
	})
}

func TestGenerate(t *testing.T) {
	first, err := token.Generate("a_b")
	second, _ := token.Generate("a_b")
	if parts := grammar.FindStringSubmatch(first); err != nil || parts == nil || parts[1] != "a_b" || len(parts[2]) != 42 || first == second {
		t.Errorf("got %q and %q (%v)", first, second, err)
	}
	for _, scope := range []string{"", "a b", "a\x00", strings.Repeat("a", 129)} {
		if _, err := token.Generate(scope); !errors.Is(err, token.ErrInvalidScope) {
			t.Errorf("scope %q: %v", scope, err)
		}
	}
}

func TestParseBearer(t *testing.T) {
	for header, want := range map[string]string{
		"Bearer a.b": "a.b", "bearer a": "a", " BEARER   a ": "a", "Bearer": "", "Bearer ": "", "Basic a": "", "Bearera": "", "": "",
	} {
		if got, ok := token.ParseBearer(header); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", header, got, ok)
		}
	}
}

func TestSecretIsNotPrinted(t *testing.T) {
	adopted, err := token.Adopt("vk_acme_" + secret)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%v %+v %#v %s", adopted, adopted, adopted, &adopted)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "secret", adopted)
	if strings.Contains(out.String(), secret[10:]) || strings.Count(out.String(), "vk_acme_ABCdef0123...") != 5 {
		t.Error(out.String())
	}
}
