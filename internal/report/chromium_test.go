//go:build unix

package report_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// browser drives one tab of a headless Chromium over the DevTools pipe, which needs no port and no library.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	sent     int
	events   []message
}

type params map[string]any

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func startBrowser(t *testing.T) *browser {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on PATH, so the report is not tested in a browser")
	}
	require.NoError(t, err)
	theirCommands, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	profile, err := os.MkdirTemp("", "chromium")
	require.NoError(t, err)

	cmd := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	cmd.Env = append(os.Environ(), "TMPDIR="+profile)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		commands.Close()
		replies.Close()
		os.RemoveAll(profile)
	})
	require.NoError(t, replies.SetReadDeadline(time.Now().Add(3*time.Minute)))

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.decode(b.call("Target.createTarget", params{"url": "about:blank"}), &tab)
	b.decode(b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}), &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log"} {
		b.call(domain+".enable", params{})
	}
	return b
}

func (b *browser) decode(data []byte, into any) { require.NoError(b.t, json.Unmarshal(data, into)) }

func (b *browser) next() (m message) {
	data, err := b.replies.ReadBytes(0)
	require.NoError(b.t, err, "reading from chromium")
	b.decode(data[:len(data)-1], &m)
	if m.Method != "" {
		b.events = append(b.events, m)
	}
	return m
}

func (b *browser) call(method string, p params) json.RawMessage {
	b.sent++
	command := params{"id": b.sent, "method": method, "params": p}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(data, 0))
	require.NoError(b.t, err)
	for {
		if m := b.next(); m.ID == b.sent {
			require.Empty(b.t, string(m.Error), method)
			return m.Result
		}
	}
}

// seen returns the events of one kind since the page was opened.
func (b *browser) seen(method string) (found []string) {
	for _, e := range b.events {
		if e.Method == method {
			found = append(found, string(e.Params))
		}
	}
	return found
}

func (b *browser) open(html string) {
	file := filepath.Join(b.t.TempDir(), "report.html")
	require.NoError(b.t, os.WriteFile(file, []byte(html), 0o600))
	b.events = nil
	b.call("Page.navigate", params{"url": "file://" + file})
	b.until(`location.pathname.endsWith("` + filepath.Base(filepath.Dir(file)) + `/report.html") && document.readyState == "complete"`)
}

func (b *browser) until(condition string) {
	for deadline := time.Now().Add(30 * time.Second); !eval[bool](b, condition); {
		require.True(b.t, time.Now().Before(deadline), "never true: %s", condition)
	}
}

func (b *browser) screen(width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

func (b *browser) press(key string) {
	code := map[string]int{"Tab": 9, "Enter": 13, "ArrowRight": 39}[key]
	b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": map[string]string{"Enter": "\r"}[key]})
	b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
}

// tabTo presses Tab until the focus is on an element that matches.
func (b *browser) tabTo(selector string) {
	for range 50 {
		if b.press("Tab"); eval[bool](b, "document.activeElement.matches(`"+selector+"`)") {
			return
		}
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}

func eval[T any](b *browser, expression string) T {
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	b.decode(b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true}), &reply)
	require.Empty(b.t, string(reply.ExceptionDetails), expression)
	return reply.Result.Value
}

// texts returns the text of each element that matches.
func (b *browser) texts(selector string) []string {
	return eval[[]string](b, "[...document.querySelectorAll(`"+selector+"`)].map(e => e.textContent.trim()).filter(s => s)")
}
