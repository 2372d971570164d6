package registration

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"
)

var errSpecialAddress = errors.New("its host has a private or special-use address")

// globalIPv6 is the only part of IPv6 that is given out. It leaves out
// loopback, local, multicast and NAT64 addresses.
var globalIPv6 = netip.MustParsePrefix("2000::/3")

// specialUse follows IANA's special-purpose address registries (RFC 6890).
var specialUse = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),         // this network
	netip.MustParsePrefix("10.0.0.0/8"),        // private
	netip.MustParsePrefix("100.64.0.0/10"),     // carrier NAT
	netip.MustParsePrefix("127.0.0.0/8"),       // loopback
	netip.MustParsePrefix("168.63.129.16/32"),  // not IANA's: Azure's host services
	netip.MustParsePrefix("169.254.0.0/16"),    // link-local, and clouds' metadata services
	netip.MustParsePrefix("172.16.0.0/12"),     // private
	netip.MustParsePrefix("192.0.0.0/24"),      // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),      // documentation
	netip.MustParsePrefix("192.31.196.0/24"),   // AS112
	netip.MustParsePrefix("192.52.193.0/24"),   // AMT
	netip.MustParsePrefix("192.88.99.0/24"),    // 6to4 relays
	netip.MustParsePrefix("192.168.0.0/16"),    // private
	netip.MustParsePrefix("192.175.48.0/24"),   // AS112
	netip.MustParsePrefix("198.18.0.0/15"),     // benchmarking
	netip.MustParsePrefix("198.51.100.0/24"),   // documentation
	netip.MustParsePrefix("203.0.113.0/24"),    // documentation
	netip.MustParsePrefix("224.0.0.0/3"),       // multicast, reserved and broadcast
	netip.MustParsePrefix("2001::/23"),         // protocol assignments, Teredo among them
	netip.MustParsePrefix("2001:db8::/32"),     // documentation
	netip.MustParsePrefix("2002::/16"),         // 6to4
	netip.MustParsePrefix("2620:4f:8000::/48"), // AS112
	netip.MustParsePrefix("3fff::/20"),         // documentation
}

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	return (address.Is4() || globalIPv6.Contains(address)) &&
		!slices.ContainsFunc(specialUse, func(special netip.Prefix) bool { return special.Contains(address) })
}

// refuseSpecialUse sees the very address that is about to be dialled, so a
// name cannot resolve to one address for the check and another for the fetch.
func refuseSpecialUse(_, address string, _ syscall.RawConn) error {
	if target, err := netip.ParseAddrPort(address); err != nil || !isPublic(target.Addr()) {
		return errSpecialAddress
	}
	return nil
}
