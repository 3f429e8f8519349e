// Runs each argument as a template, with no data and with consul-template's option for missing keys.
package main

import (
	"encoding/json"
	"os"
	"strings"
	"text/template"
)

// The language cannot make a list or a map by itself.
var functions = template.FuncMap{
	"sprig_list": func(values ...any) []any { return values },
	"sprig_dict": func(pairs ...any) map[string]any {
		entries := map[string]any{}
		for at := 0; at < len(pairs); at += 2 {
			entries[pairs[at].(string)] = pairs[at+1]
		}
		return entries
	},
}

func answer(text string) map[string]string {
	parsed, err := template.New("").Funcs(functions).Option("missingkey=zero").Parse(text)
	if err != nil {
		return map[string]string{"Err": "does not parse"}
	}
	var output strings.Builder
	if parsed.Execute(&output, nil) != nil {
		return map[string]string{"Err": "fails"}
	}
	return map[string]string{"Ok": output.String()}
}

func main() {
	var answers []map[string]string
	for _, text := range os.Args[1:] {
		answers = append(answers, answer(text))
	}
	json.NewEncoder(os.Stdout).Encode(answers)
}
