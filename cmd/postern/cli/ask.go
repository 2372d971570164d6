package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// UsageError is wrong usage that the flags' declarations cannot express.
type UsageError struct{ message string }

// Usage returns an error that ends the program with status 2.
func Usage(format string, args ...any) error { return UsageError{fmt.Sprintf(format, args...)} }

func (e UsageError) Error() string { return e.message }

// ExitCode is the status for wrong usage.
func (UsageError) ExitCode() int { return 2 }

// ErrDeclined means that the person said no.
var ErrDeclined = errors.New("nothing was changed")

// Consent is the --yes flag. Embed it.
type Consent struct {
	Yes bool `short:"y" help:"Do not ask first. Needed without a terminal."`
}

// Ask returns nil if --yes was given or the person answers the question with yes.
func (c Consent) Ask(question string) error {
	if c.Yes {
		return nil
	}
	if !IsTerminal(os.Stdin) {
		return fmt.Errorf("%s There is no terminal to ask on, so %w; pass --yes to go ahead", Safe(question), ErrDeclined)
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", Safe(question))
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return ErrDeclined
	}
	return nil
}

// IsTerminal reports whether a person is at the other end of file.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
