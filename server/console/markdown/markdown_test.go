package markdown

import (
	"regexp"
	"strings"
	"testing"
)

var here = Place{
	Path:  "spec/api.md",
	Page:  func(path string) string { return "/docs/" + path },
	Image: func(path string) string { return "/image/" + path },
}

var renderings = map[string]string{
	"# Title":                         `<h1 id="md-title">Title</h1>`,
	"<script>alert(1)</script>":       `<pre class="aside">&lt;script&gt;alert(1)&lt;/script&gt;</pre>`,
	"<!-- hidden -->":                 `<pre class="aside">&lt;!-- hidden --&gt;</pre>`,
	"a <b onclick=x>b":                `<p>a &lt;b onclick=x&gt;b</p>`,
	"[a](javascript:alert(1))":        `<p><a>a</a></p>`,
	"[a](JaVa&#115;cript:alert(1))":   `<p><a>a</a></p>`,
	"<javascript:alert(1)>":           `<p><a>javascript:alert(1)</a></p>`,
	"[a](data:text/html,x)":           `<p><a>a</a></p>`,
	"[a](//example.com/x)":            `<p><a>a</a></p>`,
	"[a](https://example.com/?a=\"b)": `<p><a href="https://example.com/?a=%22b" rel="noreferrer nofollow">a</a></p>`,
	"[a](../guides/b.md#two)":         `<p><a href="/docs/guides/b.md#md-two">a</a></p>`,
	"[a](../../../signout)":           `<p><a href="/docs/signout">a</a></p>`,
	"[a](/README.md)":                 `<p><a href="/docs/README.md">a</a></p>`,
	"[a](#two)":                       `<p><a href="#md-two">a</a></p>`,
	"![\"plan\"](plan.png)":           `<p><img loading="lazy" src="/image/spec/plan.png" alt="&#34;plan&#34;"></p>`,
	"![a](https://example.com/a.png)": `<p><span class="unloaded" title="Images from outside the project are not loaded">a</span></p>`,
	"- [x] a":                         "<ul>\n<li><input type=\"checkbox\" disabled checked aria-label=\"Done\"> a</li>\n</ul>",
	"---\ntitle: <a>\n---\nText":      "<pre class=\"aside\">title: &lt;a&gt;\n</pre>\n<p>Text</p>",
	"|a|\n|-:|":                       "<table tabindex=\"0\">\n<thead>\n<tr>\n<th align=\"right\">a</th>\n</tr>\n</thead>\n</table>",
	"```\"><script>\n<b>\n```":        "<pre><code class=\"language-&quot;&gt;&lt;script&gt;\">&lt;b&gt;\n</code></pre>",
}

func TestRender(t *testing.T) {
	for source, want := range renderings {
		if got, _ := Render(source, here); strings.TrimSpace(string(got)) != want {
			t.Errorf("%q:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestGivesUpOnWhatWouldCostTooMuch(t *testing.T) {
	for name, source := range map[string]string{
		"8 MiB":          strings.Repeat("[", 8<<20),
		"nested quotes":  strings.Repeat(">", MaxBytes),
		"nested lists":   strings.Repeat("- ", MaxBytes/2-1) + "a",
		"filled table":   strings.Repeat("|a", 30_000) + "\n" + strings.Repeat("|-", 30_000) + strings.Repeat("\na", 30_000),
		"escaped pipes":  "|a|\n|-|\n" + strings.Repeat("`\\|`\n", 40_000),
		"long reference": "[a]: https://example.com/" + strings.Repeat("a", 100_000) + "\n\n" + strings.Repeat("[a] ", 30_000),
		"unpaired stars": "a**b" + strings.Repeat("c* ", 80_000),
		"equal headings": strings.Repeat("#\n", MaxBytes/2),
	} {
		if html, ok := Render(source, here); ok || html != "" {
			t.Errorf("%s: rendered %d bytes", name, len(html))
		}
	}
}

var (
	anyTag  = regexp.MustCompile(`<[^>]*>`)
	safeTag = regexp.MustCompile(`^</?(h[1-6]|p|pre|code|em|strong|del|ul|ol|li|blockquote|hr|br|table|thead|tbody|tr|th|td|span|input|a|img)` +
		`( (id="md-[^"]*"|(class|title|alt|align|start|type|aria-label|rel|tabindex|loading)="[^"]*"|disabled|checked|` +
		`href="(|(https?://|mailto:|/docs/|#md-)[^"]*)"|src="/image/[^"]*"))*>$`)
)

func FuzzRender(f *testing.F) {
	for source := range renderings {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		html, _ := Render(source, here)
		for _, tag := range anyTag.FindAllString(string(html), -1) {
			if !safeTag.MatchString(tag) {
				t.Errorf("%q gives the tag %s", source, tag)
			}
		}
	})
}
