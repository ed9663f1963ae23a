package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"

	"github.com/spf13/cobra"
)

// printJSON writes a result to standard output, escaping what JSON allows but a terminal would act on.
func printJSON(cmd *cobra.Command, value any) error {
	var text, safe bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range text.String() {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(cmd.OutOrStdout())
	return err
}
