// Command dist builds the release archives and their checksums into dist/. The
// same commit and Go version give the same bytes.
//
//	go run ./.ci/dist VERSION OS/ARCH...
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"
)

const versionVariable = "github.com/postern-mcp/postern/server/release.version"

// stamp is every file's time. Zip has none before 1980.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: dist VERSION OS/ARCH...")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(version string, platforms []string) error {
	if err := errors.Join(os.RemoveAll("dist"), os.Mkdir("dist", 0o750)); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, platform := range platforms {
		name, archive, err := release(version, platform)
		if err == nil {
			err = publish(name, archive)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return publish("SHA256SUMS", sums.Bytes())
}

func publish(name string, content []byte) error {
	fmt.Println("dist/" + name)
	return os.WriteFile(filepath.Join("dist", name), content, 0o644) //nolint:gosec // releases are public
}

func release(version, platform string) (name string, archive []byte, err error) {
	system, processor, _ := strings.Cut(platform, "/")
	folder := fmt.Sprintf("postern_%s_%s_%s", version, system, processor)
	program, extension, pack := "postern", ".tar.gz", packTar
	if system == "windows" {
		program, extension, pack = "postern.exe", ".zip", packZip
	}
	binary, err := build(version, system, processor)
	if err != nil {
		return "", nil, err
	}
	files := fstest.MapFS{folder + "/" + program: {Data: binary, Mode: 0o755}}
	if err := addManual(files, folder); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	err = errors.Join(setTimes(files), pack(&packed, files))
	return folder + extension, packed.Bytes(), err
}

func build(version, system, processor string) ([]byte, error) {
	output := filepath.Join("dist", "building")
	defer os.Remove(output)
	command := exec.Command("go", "build", "-trimpath", "-o", output, //nolint:gosec // the arguments are the maintainer's
		"-ldflags", "-s -w -X "+versionVariable+"="+version, "./cmd/postern")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

func addManual(files fstest.MapFS, folder string) (err error) {
	checkout := os.DirFS(".")
	for _, root := range []string{"README.md", "CHANGELOG.md", "docs"} {
		err = errors.Join(err, fs.WalkDir(checkout, root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(checkout, path)
			files[folder+"/"+path] = &fstest.MapFile{Data: content, Mode: 0o644}
			return err
		}))
	}
	return err
}

// setTimes also gives folders entries of their own, which would otherwise be read-only.
func setTimes(files fstest.MapFS) error {
	return fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if entry.IsDir() {
			files[path] = &fstest.MapFile{Mode: fs.ModeDir | 0o755}
		}
		files[path].ModTime = stamp
		return nil
	})
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
