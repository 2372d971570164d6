package disk

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postern-mcp/postern/server/folder/carry"
)

var errIgnored = errors.New("git ignores the whole folder")

// gitContext is what git would apply to a folder from outside it.
type gitContext struct {
	// sources are weakest first.
	sources    []ignoreSource
	inCheckout bool
	ignoreCase bool
}

type ignoreSource struct{ file, above string }

func findGit(path string) *gitContext {
	g := &gitContext{}
	top, above := path, ""
	for {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			g.inCheckout = true
			break
		}
		if filepath.Dir(top) == top {
			break
		}
		top, above = filepath.Dir(top), filepath.Base(top)+"/"+above
		g.sources = append(g.sources, ignoreSource{filepath.Join(top, ".gitignore"), above})
	}
	if !g.inCheckout {
		top, above = path, ""
	}
	if path != top {
		g.sources = append(g.sources, ignoreSource{excludeFile(top), above})
	}
	g.sources = append(g.sources, ignoreSource{globalIgnoreFile(top), above})
	slices.Reverse(g.sources)

	foldsCase := runtime.GOOS == "darwin" || runtime.GOOS == "windows"
	setting := gitConfig(top, "bool", "core.ignoreCase")
	g.ignoreCase = setting == "true" || setting == "" && foldsCase
	return g
}

// gitConfig asks git, which alone knows its includes. Without git, or without
// the setting, it returns "".
func gitConfig(dir, kind, name string) string {
	out, _ := exec.Command("git", "-C", dir, "config", "--type="+kind, "--get", name).Output() //nolint:gosec // no shell is involved
	return strings.TrimSpace(string(out))
}

func globalIgnoreFile(top string) string {
	if file := gitConfig(top, "path", "core.excludesFile"); file != "" {
		return resolve(top, file)
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
}

// excludeFile finds a checkout's info/exclude. In a submodule or a linked work
// tree, .git is a file that points to the repository.
func excludeFile(top string) string {
	repository := filepath.Join(top, ".git")
	if text, _ := readIgnoreFile(repository); strings.HasPrefix(text, "gitdir:") {
		repository = resolve(top, strings.TrimSpace(strings.TrimPrefix(text, "gitdir:")))
	}
	if text, _ := readIgnoreFile(filepath.Join(repository, "commondir")); text != "" {
		repository = resolve(repository, strings.TrimSpace(text))
	}
	return filepath.Join(repository, "info", "exclude")
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// readIgnoreFile returns "" for what is absent or not a regular file.
func readIgnoreFile(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular() {
		return "", nil
	}
	return decode(os.ReadFile(path))
}

func decode(content []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	return text, err
}

// outerIgnores reads the ignore files that reach the folder from outside.
func (g *gitContext) outerIgnores() (files []carry.IgnoreFile, err error) {
	for _, source := range g.sources {
		text, err := readIgnoreFile(source.file)
		if errors.Is(err, fs.ErrPermission) && !g.inCheckout {
			continue
		}
		if err != nil {
			return nil, err
		}
		if text != "" {
			files = append(files, carry.IgnoreFile{Above: source.above, Text: text})
		}
	}
	if !carry.ExcludesFolder(files, g.ignoreCase) {
		return files, nil
	}
	if g.inCheckout {
		return nil, errIgnored
	}
	// No checkout claims the folder. A home folder that ignores "*" to keep its
	// dotfiles in git says nothing about it.
	return slices.DeleteFunc(files, func(file carry.IgnoreFile) bool {
		return carry.ExcludesFolder([]carry.IgnoreFile{file}, g.ignoreCase)
	}), nil
}

// ignoreFiles returns those that take effect in a folder, weakest first.
func (t *Tree) ignoreFiles(dir *os.Root, location string, entries []fs.FileInfo) (files []carry.IgnoreFile, err error) {
	if location == "" {
		files, err = t.git.outerIgnores()
		if t.ignored = errors.Is(err, errIgnored); t.ignored {
			return []carry.IgnoreFile{{Text: "*"}}, nil
		}
		if err != nil {
			return nil, err
		}
	}
	var exclude, gitignore string
	for _, entry := range entries {
		switch {
		case entry.Name() == ".git":
			exclude, err = readIgnoreFile(excludeFile(filepath.Join(t.path, location)))
		case entry.Name() == ".gitignore" && entry.Mode().IsRegular():
			gitignore, err = decode(dir.ReadFile(entry.Name()))
		}
		if err != nil && !isGone(err) {
			return nil, err
		}
	}
	for _, text := range []string{exclude, gitignore} {
		if text != "" {
			files = append(files, carry.IgnoreFile{Text: text})
		}
	}
	return files, nil
}
