package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/postern-mcp/postern/cmd/postern/cli"
	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/text"
)

// noteMark starts the comments that show defects in the editor. They are never saved.
const noteMark = "#postern# "

type accessEditCommand struct {
	accessFlags
	cli.Consent
}

func (*accessEditCommand) Help() string {
	return `A refused file opens again with its defects at the top; close it unchanged to give up. Text that is not saved stays in a file, whose name is printed.

Example:

	EDITOR='code --wait' postern access edit --project handbook`
}

func (c *accessEditCommand) Run(ctx context.Context) error {
	file, err := c.fetch(ctx)
	if err != nil {
		return err
	}
	if file.From == "" {
		file.Content = []byte(compiler.Empty)
	}
	scratch, err := os.CreateTemp("", "mcp-access-*.yaml")
	if err == nil {
		err = scratch.Close()
	}
	if err != nil {
		return err
	}
	if err := c.editUntilSaved(ctx, file, scratch.Name()); err != nil {
		return fmt.Errorf("%w\nYour text is in %s. Save it with \"postern access set\"", err, scratch.Name())
	}
	return os.Remove(scratch.Name())
}

func (c *accessEditCommand) editUntilSaved(ctx context.Context, file *projectAccess, scratch string) error {
	original := asText(file.Content)
	body, notes := original.Body, ""
	var refusal error
	for {
		edited, err := editText(ctx, scratch, notes, body)
		switch {
		case err != nil:
			return err
		case edited == original.Body:
			cli.Say("Nothing was changed.")
			return nil
		case edited == body:
			return refusal
		}
		content, err := original.Overwrite(edited)
		if err != nil {
			return err
		}
		refusal = file.save(ctx, scratch, content, c.Consent)
		defects, defective := errors.AsType[compiler.Defects](refusal)
		if !defective {
			return refusal
		}
		body, notes = edited, notesOn(defects)
	}
}

// notesOn counts the notes' own lines in, so that its numbers are the editor's.
func notesOn(defects compiler.Defects) string {
	var notes strings.Builder
	notes.WriteString(noteMark + "The file was not saved. Mend it, or close it unchanged to give up.\n")
	for _, d := range defects {
		fmt.Fprintf(&notes, "%sline %d, column %d: %s\n", noteMark, d.Line+1+len(defects), d.Column, cli.Safe(d.Cause))
	}
	return notes.String()
}

// editText returns what the person made of body, and leaves just that in the file.
func editText(ctx context.Context, path, notes, body string) (string, error) {
	if err := os.WriteFile(path, []byte(notes+body), 0o600); err != nil {
		return "", err
	}
	if err := runEditor(ctx, path); err != nil {
		return "", err
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	decoded := text.Decode(saved)
	if decoded == nil {
		return "", errors.New("the editor did not save the file as UTF-8")
	}
	var kept strings.Builder
	for line := range strings.Lines(decoded.Body) {
		if !strings.HasPrefix(line, noteMark) {
			kept.WriteString(line)
		}
	}
	return kept.String(), os.WriteFile(path, []byte(kept.String()), 0o600)
}

// runEditor leaves an interrupt to the editor, which may hold unsaved text.
func runEditor(ctx context.Context, path string) error {
	editor := cmp.Or(strings.TrimSpace(os.Getenv("EDITOR")), strings.TrimSpace(os.Getenv("VISUAL")))
	words := []string{"sh", "-c", cmp.Or(editor, "vi") + ` "$1"`, "sh"}
	if runtime.GOOS == "windows" {
		if _, err := exec.LookPath(editor); err == nil {
			words = []string{editor} // its path may have spaces
		} else {
			words = strings.Fields(cmp.Or(editor, "notepad"))
		}
	}
	command := exec.CommandContext(context.WithoutCancel(ctx), words[0], append(words[1:], path)...) //nolint:gosec // the user's own editor
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("the editor failed, so nothing was saved: %w", err)
	}
	return nil
}
