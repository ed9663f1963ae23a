// Package reference describes the config from its declarations: as a JSON
// Schema for editors, as the manual's reference page, and as help text.
package reference

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/rollsift/rollsift/internal/build/options"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

type object = map[string]any

// Schema returns a JSON Schema of a config.
func Schema(registry *pipeline.Registry) ([]byte, error) {
	var stages []any
	for _, spec := range registry.Stages() {
		settings := anyOf(object{"type": "null"}, structSchema(reflect.ValueOf(spec.Defaults()).Elem(), nil))
		settings["description"] = spec.Summary
		stages = append(stages, object{"const": spec.Name, "description": spec.Summary},
			object{"type": "object", "properties": object{spec.Name: settings}, "required": []string{spec.Name}, "additionalProperties": false})
	}
	input := structSchema(reflect.ValueOf(load.Input{}), map[string][]string{"format": formatNames(registry)})
	text, err := json.MarshalIndent(object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "rollsift config",
		"type": "object", "required": []string{"rollouts"}, "additionalProperties": false,
		"definitions": object{"input": input},
		"properties": object{
			"tasks": object{
				"description": "The task list (catalog) of each split. Every split except train is held out from training.", "type": []string{"object", "null"},
				"propertyNames": object{"not": object{"const": tasks.Retry}}, "additionalProperties": structSchema(reflect.ValueOf(tasks.Source{}), nil),
			},
			"rollouts": described("The files, folders or globs to read, in order.", oneOrMany(object{"$ref": "#/definitions/input"})),
			"stages":   object{"description": "The stages to apply, in order.", "type": []string{"array", "null"}, "items": anyOf(stages...)},
			"output":   described("Where and how the dataset is written.", structSchema(reflect.ValueOf(pipeline.DefaultOutput()), nil)),
		},
	}, "", "  ")
	return append(text, '\n'), err
}

func structSchema(defaults reflect.Value, enums map[string][]string) object {
	properties := object{}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	short := false
	for _, f := range options.Fields(defaults.Type()) {
		value := defaults.FieldByIndex(f.Index)
		if allowed, ok := enums[f.Key]; ok {
			f.Enum = allowed
		}
		property := described(f.Doc, valueSchema(value, f))
		if !value.IsZero() && value.Kind() != reflect.Struct {
			property["default"] = value.Interface()
		}
		if properties[f.Key] = property; f.Short {
			short, schema["required"] = true, []string{f.Key}
		}
	}
	if short {
		return anyOf(object{"type": "string"}, schema)
	}
	return schema
}

func valueSchema(v reflect.Value, f options.Field) object {
	schema := object{}
	switch v.Kind() {
	case reflect.Struct:
		return structSchema(v, nil)
	case reflect.Pointer:
		return valueSchema(reflect.Zero(v.Type().Elem()), f)
	case reflect.Slice:
		return oneOrMany(valueSchema(reflect.Zero(v.Type().Elem()), f))
	case reflect.Map:
		return object{"type": "object", "additionalProperties": valueSchema(reflect.Zero(v.Type().Elem()), options.Field{})}
	case reflect.Interface:
	case reflect.String:
		if schema["type"] = []string{"string", "number"}; f.Enum != nil {
			return object{"enum": f.Enum}
		}
	case reflect.Bool:
		schema["type"] = "boolean"
	case reflect.Float32, reflect.Float64:
		schema["type"] = "number"
	default:
		schema["type"] = "integer"
	}
	if f.Min != "" {
		schema["minimum"] = json.Number(f.Min)
	}
	return schema
}

func anyOf(schemas ...any) object  { return object{"anyOf": schemas} }
func oneOrMany(item object) object { return anyOf(item, object{"type": "array", "items": item}) }

func described(description string, schema object) object {
	schema["description"] = description
	return schema
}

func formatNames(registry *pipeline.Registry) (names []string) {
	for _, format := range registry.Formats() {
		names = append(names, format.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
