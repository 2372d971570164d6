package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/postern-mcp/postern/server/browsertest"
)

// person is a user at the console, in a browser of their own.
type person struct {
	*browsertest.Browser
	*stage
}

// browse signs a user in. The test fails if a script throws, or if the content security policy blocks anything.
func (s *stage) browse(user string) person {
	s.t.Helper()
	p := person{browsertest.Start(s.t), s}
	ctx, stop := context.WithCancel(p.Context())
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if text := message.String(); err == nil && (strings.Contains(text, "Uncaught") || strings.Contains(text, "Content Security Policy")) {
				s.t.Errorf("the browser reports: %s", text)
			}
		}
	})
	listening.Go(func() {
		for dialog, err := range dialogs {
			if err != nil {
				return
			}
			if dialog.Type == "alert" {
				s.t.Errorf("a script ran: %s", dialog.Message)
			}
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}
	})
	s.t.Cleanup(func() {
		stop()
		listening.Wait()
	})
	browsertest.Run(p.Browser, chromedp.EmulateViewport(1280, 800))
	p.become(user)
	return p
}

func (p person) become(user string) {
	p.t.Helper()
	p.Open(p.admin.LoginLink(user))
	p.Follow("form button")
}

func (p person) visit(path string) {
	p.t.Helper()
	if status := p.Open(p.address(path)); status != http.StatusOK {
		p.t.Fatalf("%s answers %d: %s", path, status, p.Text("body"))
	}
}

// follow clicks what leads to another page, which must have the status.
func (p person) follow(selector string, status int) {
	p.t.Helper()
	p.until(selector+" exists", "document.querySelector(%s)", selector)
	if got := p.Follow(selector); got != status {
		p.t.Fatalf("%s leads to %d, want %d: %s", selector, got, status, p.Text("body"))
	}
}

func (p person) click(selector string) {
	p.t.Helper()
	p.until(selector+" exists", "document.querySelector(%s)", selector)
	browsertest.Run(p.Browser, chromedp.Click(chromedp.CSS(selector)))
}

// confirm opens a dialog, fills it in from selectors and values in turn, and submits it.
func (p person) confirm(dialog string, fields ...string) {
	p.t.Helper()
	p.click(`[data-opens="` + dialog + `"]`)
	for field := range slices.Chunk(fields, 2) {
		p.set(field[0], field[1])
	}
	p.follow("dialog[open] .primary", http.StatusOK)
}

// run evaluates a script, in which each %s is one of the texts.
func run[T any](p person, script string, texts ...string) T {
	p.t.Helper()
	quoted := make([]any, len(texts))
	for i, text := range texts {
		encoded, _ := json.Marshal(text)
		quoted[i] = encoded
	}
	return browsertest.Run(p.Browser, chromedp.Evaluate[T](fmt.Sprintf(script, quoted...), chromedp.EvalAwaitPromise))
}

func (p person) until(what, condition string, texts ...string) {
	p.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !run[bool](p, "Boolean("+condition+")", texts...); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("waited in vain until %s. The page says:\n%s", what, p.Text("body"))
		}
	}
}

// sees waits until an element shows the text.
func (p person) sees(selector, text string) {
	p.t.Helper()
	p.until(selector+" shows "+text,
		`[...document.querySelectorAll(%s)].some((e) => e.checkVisibility() && e.innerText.replace(/\s+/g, " ").includes(%s))`, selector, text)
}

func (p person) lacks(selector string) {
	p.t.Helper()
	if found := run[string](p, `document.querySelector(%s)?.outerHTML ?? ""`, selector); found != "" {
		p.t.Fatalf("the page %s has %s", p.Text("h1"), found)
	}
}

func (p person) value(selector string) string {
	p.t.Helper()
	return run[string](p, "document.querySelector(%s).value", selector)
}

// set gives a field a value, as pasting or choosing it would.
func (p person) set(selector, value string) {
	p.t.Helper()
	run[bool](p, `{
		const field = document.querySelector(%s);
		field.value = %s;
		field.dispatchEvent(new Event("input", {bubbles: true}));
		field.dispatchEvent(new Event("change", {bubbles: true}));
	}`, selector, value)
}

// holds checks the editor's whole text.
func (p person) holds(want string) {
	p.t.Helper()
	if got := p.value("#text"); got != want {
		p.t.Fatalf("the editor holds %q, want %q", got, want)
	}
}

// rewrite replaces a part of the editor's text.
func (p person) rewrite(oldText, newText string) {
	p.t.Helper()
	text := p.value("#text")
	p.expect(strings.Contains(text, oldText), "the editor holds "+oldText)
	p.set("#text", strings.Replace(text, oldText, newText, 1))
}
