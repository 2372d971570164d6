package main

import (
	_ "embed"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
)

//go:embed operations.txt
var operationList string

// operation is one line of operations.txt.
type operation struct {
	way, request string
	answer       *regexp.Regexp
}

func operations() (all []operation) {
	for line := range strings.Lines(operationList) {
		if asked, answer, found := strings.Cut(strings.TrimSpace(line), " => "); found {
			way, request, _ := strings.Cut(asked, " ")
			all = append(all, operation{way, request, regexp.MustCompile(answer)})
		}
	}
	return all
}

// user has every way in to one server.
type user struct {
	*postern
	agent, global credential
	browser       *http.Client
	doors         map[string]*connection
	variables     map[string]string
}

// connect also spends each credential's first check, which is slow on purpose.
func (u *user) connect() {
	for _, c := range u.doors {
		c.close()
	}
	global := u.door("", u.global)
	global.url += "?projectId=p"
	u.doors = map[string]*connection{"door": u.bench.connect(u.door("p", u.agent)), "global": u.bench.connect(global)}
	for _, c := range u.doors {
		c.send(`{"jsonrpc":"2.0","id":0,"method":"ping"}`)
	}
	link := must(url.Parse(strings.TrimSpace(u.run("login-link"))))
	u.browser = &http.Client{Jar: must(cookiejar.New(nil))}
	signIn := u.request(http.MethodPost, "/signin/link", link.RawQuery)
	signIn.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	fetch(u.browser, signIn)
}

// do checks the operation's answer, and returns the milliseconds that it took.
func (u *user) do(o operation) float64 {
	request := os.Expand(o.request, func(name string) string { return u.variables[name] })
	var answer string
	taken := timed(func() { answer = u.ask(o.way, request) })
	found := o.answer.FindStringSubmatch(answer)
	require(found != nil, "%s %s does not match %s: %.1000s", o.way, request, o.answer, answer)
	for i, name := range o.answer.SubexpNames() {
		if name != "" {
			u.variables[name] = found[i]
		}
	}
	return taken
}

func (u *user) ask(way, request string) string {
	target, body, _ := strings.Cut(request, " ")
	switch {
	case way == "postern":
		return u.run(strings.Fields(request)...)
	case way == "page" || way == "part":
		page := u.request(http.MethodGet, "/console"+target, "")
		if clear(page.Header); way == "part" {
			page.Header.Set("X-Part", "yes")
		}
		return string(fetch(u.browser, page))
	case u.doors[way] == nil:
		return string(u.api(way, target, body))
	case target == "tools/list":
		return string(u.doors[way].send(`{"jsonrpc":"2.0","id":0,"method":"tools/list"}`))
	default:
		text, _ := resultOf(u.doors[way].call(target, body))
		return text
	}
}
