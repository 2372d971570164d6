package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const (
	documentBytes = 8 << 10
	// largestDocument is Postern's limit.
	largestDocument = 8 << 20
)

// vocabulary is 4,096 made-up words, so that text compresses and repeats about as prose does.
var vocabulary = func() (words []string) {
	syllables := strings.Fields("a an ar be ca con de di en er es fa gen hi in is la lo ma mi ne no or pa pro ra re si ta ter ti ul ve")
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // the text must be the same in every run
	for range 4096 {
		var word strings.Builder
		for range 1 + random.IntN(4) {
			word.WriteString(syllables[random.IntN(len(syllables))])
		}
		words = append(words, word.String())
	}
	return words
}()

func documentPath(n int) string {
	return fmt.Sprintf("docs/area-%02d/topic-%d/note-%06d.md", n/2500, n/250%10, n)
}

func documentTitle(n int) string { return fmt.Sprintf("# Note %06d", n) }

// revisionLine is the line that an edit changes.
func revisionLine(revision int) string { return fmt.Sprintf("Revision %08d.", revision) }

func documentText(n, size int) string {
	random := rand.New(rand.NewPCG(2, uint64(n))) //nolint:gosec // as above
	frequency := rand.NewZipf(random, 1.1, 2, uint64(len(vocabulary)-1))
	var text strings.Builder
	text.WriteString(documentTitle(n) + "\n\n")
	for line, revised := 0, false; text.Len() < size; line++ {
		if !revised && text.Len() > size/2 {
			text.WriteString(revisionLine(0) + "\n")
			revised = true
		}
		for range 11 {
			text.WriteString(vocabulary[frequency.Uint64()] + " ")
		}
		text.WriteString([]string{"and\n", "the\n", "is \"quoted\",\n", "of\n", "ends.\n\n"}[line%5])
	}
	return text.String()[:size-1] + "\n"
}

func writeFile(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(content), 0o600))
}

// corpus writes a folder of documents.
func (b *bench) corpus(documents, size int) string {
	dir := b.tempDir()
	for n := range documents {
		writeFile(filepath.Join(dir, documentPath(n)), documentText(n, size))
	}
	return dir
}

// copyTree copies the files of -tree that Postern carries, so that each peer has the same ones.
func (b *bench) copyTree() (dir, description string) {
	source := b.tree
	if source == "" {
		source = filepath.Join(strings.TrimSpace(run(b.command("go", "env", "GOROOT"))), "src")
	}
	dir, tree := b.tempDir(), os.DirFS(source)
	var files, size int
	check(fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.Contains("/"+path, "/.") {
			return err
		}
		if content := must(fs.ReadFile(tree, path)); len(content) <= largestDocument {
			writeFile(filepath.Join(dir, path), string(content))
			files, size = files+1, size+len(content)
		}
		return nil
	}))
	return dir, fmt.Sprintf("%d files, %d MB", files, size/1e6)
}
