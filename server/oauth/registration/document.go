package registration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/postern-mcp/postern/server/mcp"
)

const fetchTimeout = 5 * time.Second

// IsDocumentURL reports whether a client id is meant as the URL of a metadata document.
func IsDocumentURL(id string) bool { return strings.Contains(id, "://") }

// DocumentHost checks a client id that is a URL, and returns the host that publishes it.
func DocumentHost(id string) (string, error) {
	parsed, err := parseStrictly(id)
	if err != nil {
		return "", err
	}
	if parsed.Scheme != "https" || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/") == "" {
		return "", errors.New("it must be an https URL with a path")
	}
	if segments := strings.Split(parsed.Path, "/"); slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return "", errors.New("its path must have no dot segments")
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && !isPublic(address) || mcp.LoopbackOrigin(id) {
		return "", errSpecialAddress
	}
	return strings.ToLower(parsed.Host), nil
}

// Documents fetches clients' metadata documents. It keeps none, as a person's
// consent is the only occasion for a fetch.
type Documents struct{ client *http.Client }

// NewDocuments returns a fetcher that uses the transport. Given nil, it reaches
// public addresses only, and never through a proxy, which would hide the address.
func NewDocuments(transport http.RoundTripper) Documents {
	if transport == nil {
		transport = &http.Transport{
			DialContext:            (&net.Dialer{Control: refuseSpecialUse}).DialContext,
			DisableKeepAlives:      true,
			TLSHandshakeTimeout:    fetchTimeout,
			MaxResponseHeaderBytes: 32 << 10,
		}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return Documents{&http.Client{Transport: transport, Timeout: fetchTimeout, CheckRedirect: stay}}
}

// Fetch returns the metadata of the client whose id is a URL. An error's text is fit to show.
func (d Documents) Fetch(ctx context.Context, id string) (Metadata, error) {
	if _, err := DocumentHost(id); err != nil {
		return Metadata{}, err
	}
	body, err := d.get(ctx, id)
	if err != nil {
		return Metadata{}, err
	}
	m, err := decode(body)
	switch {
	case err != nil:
		return Metadata{}, err
	case m.ID != id:
		return Metadata{}, errors.New("the document's client_id is not its own URL")
	case strings.HasPrefix(m.AuthMethod, "client_secret_"):
		return Metadata{}, errors.New("a published client cannot have a shared secret")
	// A client that asks to prove itself with a key must not be let in without.
	case m.AuthMethod != "" && m.AuthMethod != AuthNone && !slices.Contains(m.AuthChoices, AuthNone):
		return Metadata{}, errors.New(`the document does not allow the token_endpoint_auth_method "none", the only one for published clients`)
	case m.Name == "" || len(m.RedirectURIs) == 0:
		return Metadata{}, errors.New("the document needs a client_name and redirect_uris")
	}
	return m, nil
}

func (d Documents) get(ctx context.Context, id string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id, nil)
	if err != nil {
		return nil, unreachable(id, err)
	}
	request.Header.Set("Accept", "application/json")
	response, err := d.client.Do(request)
	if err != nil {
		return nil, unreachable(id, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its host answered with status %d, and only 200 will do", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBytes+1))
	if err != nil {
		return nil, unreachable(id, err)
	}
	return body, nil
}

// unreachable keeps the cause for the log, because it would tell which names exist inside the network.
func unreachable(id string, cause error) error {
	slog.Warn("a client's metadata document could not be fetched", "client", id, "error", cause)
	return errors.New("it could not be fetched from a public address within 5 seconds")
}
