package main

import (
	"runtime"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/server/release"
)

type versionCommand struct {
	cli.Output
}

func (*versionCommand) Help() string { return "Example:\n\n\tpostern version --json" }

func (c *versionCommand) Run() error {
	build := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{release.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return c.Print(build, func() { cli.Say("postern %s (%s, %s)", build.Version, build.Go, build.Platform) })
}
