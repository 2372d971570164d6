// Package edge adapts the server to the network in front of it: fewer writes, TLS from
// certificate files, and clients' addresses from trusted proxies.
package edge

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxy is the address, or the range of addresses, of a trusted proxy.
type Proxy netip.Prefix

// UnmarshalText reads an IP address or a CIDR range.
func (p *Proxy) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	prefix, err := netip.ParsePrefix(written)
	if address, ok := parseAddress(written); ok {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return fmt.Errorf("%q is not an IP address or a range such as 10.0.0.0/8", written)
	}
	if prefix.Bits() == 0 {
		return fmt.Errorf("%s would let every client choose its own address; name the proxies", written)
	}
	*p = Proxy(prefix)
	return nil
}

// Proxies are the only peers whose X-Forwarded-For is believed.
type Proxies []Proxy

// Wrap sets each request's RemoteAddr to its client's, so that nothing behind
// it needs to know of proxies.
func (p Proxies) Wrap(next http.Handler) http.Handler {
	if len(p) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		forwarded := *r
		forwarded.RemoteAddr = p.client(r.RemoteAddr, r.Header.Values("X-Forwarded-For"))
		next.ServeHTTP(w, &forwarded)
	})
}

// client reads the hops from the right, where trusted proxies wrote, and stops
// at the first other address: whatever stands left of it is the client's own claim.
func (p Proxies) client(peer string, forwardedFor []string) string {
	hops := strings.Join(forwardedFor, ",")
	for address, ok := parseAddress(peer); ok && p.trust(address); {
		comma := strings.LastIndexByte(hops, ',')
		if address, ok = parseAddress(strings.TrimSpace(hops[comma+1:])); ok {
			peer, hops = netip.AddrPortFrom(address, 0).String(), hops[:max(comma, 0)]
		}
	}
	return peer
}

func (p Proxies) trust(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(proxy Proxy) bool { return netip.Prefix(proxy).Contains(address) })
}

// parseAddress takes an address with or without a port, as proxies write both.
func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone(""), address.IsValid()
}
