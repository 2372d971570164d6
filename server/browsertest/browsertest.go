// Package browsertest drives a headless Chromium for tests. Selectors are CSS,
// and any failure ends the test.
package browsertest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/postern-mcp/postern/store/storetest"
)

// patience is long, because a step that succeeds never waits for it.
const patience = time.Minute

// Browser is one tab of a browser with an empty profile.
type Browser struct {
	t   testing.TB
	tab context.Context
}

// Start opens a browser until the test ends. It can reach loopback only.
func Start(t testing.TB, more ...chromedp.ExecAllocatorOption) *Browser {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], more, []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(storetest.Program(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root, Chromium will not start with one
	})
	process, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(process)
	t.Cleanup(closeTab)
	// The browser lives as long as the context of its first use.
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return &Browser{t, tab}
}

// Context is the tab's, for what only chromedp offers.
func (b *Browser) Context() context.Context { return b.tab }

// Run runs any chromedp action and returns its result.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("in the browser: %v", err)
	}
	return result
}

// Load runs a step that leads to another page, waits for it and returns its status.
func (b *Browser) Load(step chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	if err != nil {
		b.t.Fatalf("load a page: %v", err)
	}
	return int(response.Status)
}

// Open loads a URL and returns the status of the page that it ends on.
func (b *Browser) Open(url string) int {
	b.t.Helper()
	return b.Load(chromedp.Navigate(url))
}

// Follow clicks a link or a form's button and returns the status of the next page.
func (b *Browser) Follow(selector string) int {
	b.t.Helper()
	return b.Load(chromedp.Click(chromedp.CSS(selector)))
}

// Type sends keys to a field.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	Run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Text waits for an element and returns its visible text.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return Run(b, chromedp.Text(chromedp.CSS(selector)))
}

// URL is the address of the page.
func (b *Browser) URL() string {
	b.t.Helper()
	return Run(b, chromedp.Location())
}

// Screenshots saves the page in both themes, at the widths of a desk and a
// phone, if POSTERN_SCREENSHOTS names a folder.
func (b *Browser) Screenshots(name string) {
	b.t.Helper()
	folder := os.Getenv("POSTERN_SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, screen := range []struct {
		name  string
		width int64
		scale float64
	}{{"phone", 375, 1}, {"desk", 1280, 1.5}} {
		Run(b, chromedp.EmulateViewport(screen.width, 864, chromedp.EmulateScale(screen.scale)))
		for _, theme := range []string{"dark", "light"} {
			media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}}
			if _, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, media); err != nil {
				b.t.Fatal(err)
			}
			file := filepath.Join(folder, name+"-"+screen.name+"-"+theme+".png")
			if err := os.WriteFile(file, Run(b, chromedp.FullScreenshot(100)), 0o600); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}
