package web

import (
	"net/http"
	"time"
)

// Cookie is one of the site's cookies. No script can read it, and no other
// site's form can send it.
type Cookie struct {
	// Name is the whole name, as the browser has it.
	Name string

	path   string
	secure bool
}

// Cookie describes the cookie that the routes below a path use.
func (s Site) Cookie(name, path string) Cookie {
	if s.public.Scheme == "https" {
		// Browsers let no sibling domain plant a cookie with this prefix. It needs the root path.
		return Cookie{Name: "__Host-postern-" + name, path: "/", secure: true}
	}
	return Cookie{Name: "postern-" + name, path: path}
}

// Get returns the cookie's value, or "".
func (c Cookie) Get(r *http.Request) string {
	cookie, err := r.Cookie(c.Name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// Set gives the cookie a value for a length of time.
func (c Cookie) Set(w http.ResponseWriter, value string, life time.Duration) {
	// Strict would leave the cookie out when a client or a provider sends the browser here.
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure follows the public URL's scheme
		Name: c.Name, Value: value, Path: c.path, MaxAge: int(life / time.Second),
		Secure: c.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// Clear removes the cookie.
func (c Cookie) Clear(w http.ResponseWriter) { c.Set(w, "", -time.Second) }
