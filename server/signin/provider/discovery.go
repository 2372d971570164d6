package provider

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	requestTimeout = 5 * time.Second
	// rediscoverAfter bounds how long a key that the provider withdrew is still trusted.
	rediscoverAfter = 10 * time.Minute
	retryAfter      = time.Second
	rememberedJWTs  = 4096
)

// discovery is the provider's configuration at one time, with what was verified under it.
type discovery struct {
	*oidc.Provider
	endpoint oauth2.Endpoint
	verifier *oidc.IDTokenVerifier
	verified *lru.Cache[[sha256.Size]byte, Person]
}

type discoveries struct {
	fetches singleflight.Group

	mu sync.Mutex
	// latest is nil until the provider has answered once.
	latest *discovery
	// failing says that the last attempt failed, and due is when to make the next.
	failing bool
	due     time.Time
}

// discover returns the provider's configuration: the last one that it gave, if it is down.
func (p *Provider) discover(ctx context.Context) (*discovery, error) {
	all := &p.discoveries
	all.mu.Lock()
	latest, failing, due := all.latest, all.failing, !p.now().Before(all.due)
	all.mu.Unlock()
	if due {
		fetched := all.fetches.DoChan("", func() (any, error) { return p.rediscover(), nil })
		// During an outage, only those with nothing to go on wait for each new attempt.
		if latest == nil || !failing {
			select {
			case result := <-fetched:
				latest, _ = result.Val.(*discovery)
			case <-ctx.Done():
			}
		}
	}
	if latest == nil {
		return nil, ErrUnreachable
	}
	return latest, nil
}

func (p *Provider) rediscover() *discovery {
	fresh, err := p.fetchDiscovery()
	all := &p.discoveries
	all.mu.Lock()
	defer all.mu.Unlock()
	if err == nil {
		all.latest, all.due = fresh, p.now().Add(rediscoverAfter)
	} else {
		all.due = p.now().Add(retryAfter)
		if !all.failing {
			slog.Warn(ErrUnreachable.Error(), "issuer", p.config.Issuer, "error", fmt.Sprintf("%.500s", err))
		}
	}
	all.failing = err != nil
	return all.latest
}

func (p *Provider) fetchDiscovery() (*discovery, error) {
	found, err := oidc.NewProvider(oidc.ClientContext(context.Background(), p.client), p.config.Issuer)
	if err != nil {
		return nil, err
	}
	var supported struct {
		Methods []string `json:"token_endpoint_auth_methods_supported"`
	}
	if err := found.Claims(&supported); err != nil {
		return nil, err
	}
	d := &discovery{Provider: found, endpoint: found.Endpoint()}
	// Otherwise the library tries the header first, and then the body.
	if p.config.ClientSecret == "" || slices.Equal(supported.Methods, []string{"client_secret_post"}) {
		d.endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	keys := &http.Client{Timeout: requestTimeout, Transport: throttled{rate.NewLimiter(rate.Every(time.Second), keyFetchBurst)}}
	d.verifier = found.VerifierContext(oidc.ClientContext(context.Background(), keys), &oidc.Config{ClientID: p.config.ClientID, Now: p.now})
	d.verified, err = lru.New[[sha256.Size]byte, Person](rememberedJWTs)
	return d, err
}

const keyFetchBurst = 20

// throttled limits the fetches of the provider's keys. The library makes one
// for every JWT that it cannot verify, which is how it learns of a new key,
// and anyone can send such a JWT.
type throttled struct{ limiter *rate.Limiter }

func (t throttled) RoundTrip(r *http.Request) (*http.Response, error) {
	if !t.limiter.Allow() {
		return nil, errors.New("the provider's keys were fetched a moment ago")
	}
	return http.DefaultTransport.RoundTrip(r)
}
