// Package release says which build of Postern is running.
package release

import (
	"cmp"
	"runtime/debug"
	"sync"
)

// version is set by `make dist`.
var version string

// Version is the release's name, or else the one that Go derived from the
// checkout: its tag, or the time and hash of its commit.
var Version = sync.OnceValue(func() string {
	var derived string
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "(devel)" {
		derived = build.Main.Version
	}
	return cmp.Or(version, derived, "devel")
})
