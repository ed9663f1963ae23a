package pyjson

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Unquote decodes a valid JSON string into memory of its own. Lone surrogates
// and bytes that are not UTF-8 become U+FFFD; replaced counts them.
func Unquote(quoted string) (text string, replaced int) {
	buf, replaced := AppendUnquoted(make([]byte, 0, max(len(quoted)-2, 0)), quoted)
	return unsafe.String(unsafe.SliceData(buf), len(buf)), replaced
}

// View is Unquote for a caller who can share the memory of a string without escapes.
func View(quoted string) string {
	if len(quoted) >= 2 && strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := Unquote(quoted)
	return text
}

// AppendUnquoted is Unquote into a buffer of the caller's.
func AppendUnquoted(dst []byte, quoted string) (out []byte, replaced int) {
	if len(quoted) < 2 {
		return dst, 0
	}
	s := quoted[1 : len(quoted)-1]
	if !utf8.ValidString(s) {
		s, replaced = mendUTF8(s)
	}
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 || i+1 == len(s) {
			return append(dst, s...), replaced
		}
		dst = append(dst, s[:i]...)
		r := rune(-1)
		if s[i+1] == 'u' {
			r = hex4(s[i+2:])
		}
		if r < 0 {
			dst, s = append(dst, unescaped[s[i+1]]), s[i+2:]
			continue
		}
		if s = s[i+6:]; utf16.IsSurrogate(r) {
			low := rune(-1)
			if strings.HasPrefix(s, `\u`) {
				low = hex4(s[2:])
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				replaced++
			} else {
				s = s[6:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

func mendUTF8(s string) (string, int) {
	const mark = string(utf8.RuneError)
	mended := strings.ToValidUTF8(s, mark)
	return mended, max(1, strings.Count(mended, mark)-strings.Count(s, mark))
}

// Quote returns s as json.dumps(s, ensure_ascii=False) does.
func Quote(s string) string { return string(AppendQuote(nil, s)) }

// AppendQuote appends s as json.dumps(s, ensure_ascii=False) writes it.
func AppendQuote(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for start := 0; ; {
		end := plainEnd(s, start)
		dst = append(dst, s[start:end]...)
		if end == len(s) {
			return append(dst, '"')
		}
		if c := s[end]; escaped[c] != 0 {
			dst = append(dst, '\\', escaped[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		start = end + 1
	}
}

var escaped = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// IsSpace reports whether Python's str.strip removes r.
func IsSpace(r rune) bool {
	switch r {
	case 0x85, 0xa0, 0x1680, 0x2028, 0x2029, 0x202f, 0x205f, 0x3000:
		return true
	}
	return (r >= '\t' && r <= '\r') || (r >= 0x1c && r <= ' ') || (r >= 0x2000 && r <= 0x200a)
}

// TrimSpace is Python's str.strip.
func TrimSpace(s string) string {
	if visible := func(c byte) bool { return c > ' ' && c < utf8.RuneSelf }; s != "" && visible(s[0]) && visible(s[len(s)-1]) {
		return s
	}
	return strings.TrimFunc(s, IsSpace)
}
