package usage

import (
	"io/fs"
	"strconv"
	"strings"
)

// FreeMemory returns the bytes that new processes may take, within a container's limit. root is the file system's.
func FreeMemory(root fs.FS) int64 {
	info, _ := fs.ReadFile(root, "proc/meminfo")
	_, available, _ := strings.Cut(string(info), "MemAvailable:")
	free := firstNumber(available) << 10
	limit, _ := fs.ReadFile(root, "sys/fs/cgroup/memory.max")
	if bytes := firstNumber(string(limit)); bytes > 0 {
		return min(free, bytes)
	}
	return free
}

func firstNumber(text string) int64 {
	for field := range strings.FieldsSeq(text) {
		n, _ := strconv.ParseInt(field, 10, 64)
		return n
	}
	return 0
}
