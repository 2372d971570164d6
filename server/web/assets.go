package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
)

//go:embed assets
var assets embed.FS

// assetVersion changes with any asset, so that browsers may keep them for good.
var assetVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(assets, "assets/*") // embedded files cannot fail to be read
	for _, name := range names {
		content, _ := assets.ReadFile(name)
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

// AssetURL returns the path of a file in the assets folder. Templates call it as "asset".
func AssetURL(name string) string { return "/assets/" + name + "?v=" + assetVersion() }

// MountAssets serves the stylesheet and its companions.
func MountAssets(router *echo.Echo) {
	names, _ := fs.Glob(assets, "assets/*")
	for _, name := range names {
		router.FileFS("/"+name, name, assets, func(next echo.HandlerFunc) echo.HandlerFunc {
			return func(c echo.Context) error {
				// The stylesheet cannot name a version, and a font never changes under its name.
				if c.QueryParam("v") == assetVersion() || strings.HasSuffix(name, ".woff2") {
					c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
				}
				c.Response().Header().Set("X-Content-Type-Options", "nosniff")
				return next(c)
			}
		})
	}
}
