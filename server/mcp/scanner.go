package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxDepth = 64
	// Tracking a member costs many times its bytes, so their number is limited too.
	maxValues = 100_000
	// A scanner that has seen more values than this has grown, and is not reused.
	maxPooledValues = 1024
)

var (
	errTooDeep       = fmt.Errorf("JSON is nested deeper than the limit of %d levels", maxDepth)
	errTooManyValues = fmt.Errorf("JSON holds more than the limit of %d values", maxValues)
	errTrailing      = errors.New("more follows the first JSON value")
)

// scanner walks JSON in place. Its decoder refuses invalid UTF-8, lone surrogates
// and repeated names, so no two readers can take one frame in different ways.
type scanner struct {
	decoder jsontext.Decoder
	source  bytes.Buffer // the one kind of reader that the decoder does not copy
	input   []byte
	values  int
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan calls read, which must consume one value, and checks that input ends there.
func scan(input []byte, read func(*scanner) error) error {
	s, _ := scanners.Get().(*scanner)
	s.reset(input)
	err := read(s)
	if err == nil && len(bytes.TrimLeft(input[s.decoder.InputOffset():], " \t\r\n")) > 0 {
		err = errTrailing
	}
	if s.values <= maxPooledValues && len(input) <= maxPooledBytes {
		s.reset(nil)
		scanners.Put(s)
	}
	return describeSyntax(err)
}

// describeSyntax leaves out the decoder's pointer to the fault, which repeats
// names of any length.
func describeSyntax(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("there is no JSON value")
	}
	return err
}

func (s *scanner) reset(input []byte) {
	s.input, s.values, s.source = input, 0, *bytes.NewBuffer(input)
	s.decoder.Reset(&s.source)
}

func (s *scanner) peek() jsontext.Kind { return s.decoder.PeekKind() }

// value consumes the next value and returns its bytes within the input.
func (s *scanner) value() (jsontext.Value, error) {
	if s.values++; s.values > maxValues {
		return nil, errTooManyValues
	}
	start := s.decoder.InputOffset()
	var err error
	switch s.peek() {
	case jsontext.KindBeginObject:
		err = s.object(func([]byte) error { return s.skip() })
	case jsontext.KindBeginArray:
		err = s.container(jsontext.KindEndArray, s.skip)
	default:
		_, err = s.decoder.ReadValue()
	}
	if err != nil {
		return nil, err
	}
	return bytes.TrimLeft(s.input[start:s.decoder.InputOffset()], " \t\r\n:,"), nil
}

func (s *scanner) skip() error {
	_, err := s.value()
	return err
}

// object consumes an object. Member must consume each value.
func (s *scanner) object(member func(name []byte) error) error {
	return s.container(jsontext.KindEndObject, func() error {
		name, err := s.decoder.ReadValue()
		if err != nil {
			return err
		}
		return member(unquote(name))
	})
}

func (s *scanner) container(end jsontext.Kind, item func() error) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	if s.decoder.StackDepth() > maxDepth {
		return errTooDeep
	}
	for s.peek() != end {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return err
}

// arguments consumes an object and appends its members to list.
func (s *scanner) arguments(list []Argument) ([]Argument, error) {
	err := s.object(func(name []byte) error {
		raw, err := s.value()
		list = append(list, Argument{string(name), raw})
		return err
	})
	return list, err
}

// items consumes an array and returns its items.
func (s *scanner) items() (list []jsontext.Value, err error) {
	err = s.container(jsontext.KindEndArray, func() error {
		raw, err := s.value()
		list = append(list, raw)
		return err
	})
	return list, err
}
