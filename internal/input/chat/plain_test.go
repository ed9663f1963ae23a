package chat

import (
	"reflect"
	"testing"

	"github.com/rollsift/rollsift/internal/base/jsonval"
)

// One more key, which means nothing, sends a message the long way.
func TestPlainMessageDecodesAsAnyOther(t *testing.T) {
	for _, role := range []jsonval.Value{`"system"`, `"human"`, `"gpt"`, `"assistant"`, `"tool"`, `"tool_call"`, `"us\u0065r"`, `"nobody"`, `""`, `1`} {
		for _, content := range []jsonval.Value{`""`, `"a\nb"`, `"<think>a</think>b"`, `"\ud800"`, `"[1]"`, `null`, `[{"type":"text","text":"a"}]`} {
			name, text := jsonval.Member{Key: "role", Value: role}, jsonval.Member{Key: "content", Value: content}
			want, wantErr := Decode(nil, jsonval.Object{name, text, {Key: "id", Value: "1"}})
			for _, message := range []jsonval.Object{{name, text}, {text, name}} {
				if got, err := Decode(nil, message); !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
					t.Errorf("%v: got %+v, %v; want %+v, %v", message, got, err, want, wantErr)
				}
			}
		}
	}
}
