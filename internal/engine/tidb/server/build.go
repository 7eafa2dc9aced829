package server

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"runtime/debug"
)

// Build names the program at path by the commit that Go has recorded in it, and by
// its hash if it has none or was built from a changed tree. It is "" if the file cannot be read.
func Build(path string) string {
	program, err := locate(path)
	if err != nil {
		return ""
	}
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	var settings []debug.BuildSetting
	if info, err := buildinfo.Read(file); err == nil {
		settings = info.Settings
	}
	return describeBuild(settings, file)
}

func describeBuild(settings []debug.BuildSetting, program io.Reader) string {
	values := map[string]string{}
	for _, setting := range settings {
		values[setting.Key] = setting.Value
	}
	name := fmt.Sprintf("%.10s", values["vcs.revision"])
	if name != "" {
		if values["vcs.modified"] != "true" {
			return name
		}
		name += " with changes, "
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, program); err != nil {
		return ""
	}
	return fmt.Sprintf("%ssha256 %x", name, sum.Sum(nil)[:6])
}
