//go:build unix

package report_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// worstContrast is a script for the lowest WCAG contrast of any text against the plain background behind it.
const worstContrast = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = color => {
		canvas.fillStyle = color; canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => (v /= 255) <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4);
		return .2126 * r + .7152 * g + .0722 * b + .05;
	};
	const behind = e => { const c = getComputedStyle(e).backgroundColor; return c == "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c; };
	return Math.min(...[...document.body.querySelectorAll("*")].filter(e => e.firstChild?.data?.trim()).map(e => {
		const ratio = luminance(getComputedStyle(e).color) / luminance(behind(e));
		return Math.max(ratio, 1 / ratio);
	}));
})()`

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	first, second := found("faults", "rollback-by-name", faults), found("lost-entry", "delete-ignores-handle", lostEntry)
	again := *first
	run := campaign(first, &again, second, attack())
	run.Engine.Version = hostile
	run.CountInconclusive(hostile, 1)
	html := page(t, run)
	// One browser serves every part, each with a fresh page.
	part := func(name string, check func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			b.t = t
			b.screen(1280, "light")
			b.open(html)
			check(t)
		})
	}
	lane := func(n int) []string {
		return b.texts("#finding-1 .timeline td.lane:nth-child(" + strconv.Itoa(n+1) + ")")
	}

	part("overview", func(t *testing.T) {
		assert.Equal(t, []string{"3 new findings (1 known) on sim:all"}, b.texts("h1"))
		assert.Len(t, b.texts("main > :nth-child(2) #new tbody tr"), 3, "only the simulator's notice comes before")
		assert.Equal(t, []string{"12,345", "3"}, b.texts(".reach tbody td:not(.heat0)"))
		assert.Equal(t, "delete-only", b.texts(".reach tbody th")[0], "a queued job is not under way")
		assert.Equal(t, 4, eval[int](b, `document.querySelectorAll(".chart circle").length`))
		assert.Greater(t, eval[float64](b, `document.querySelector(".chart polyline").getBBox().height`), 100.0)
		assert.True(t, eval[bool](b, `[...document.querySelectorAll("a[href^='#']")].every(a => document.querySelector(a.hash))`))
	})
	part("timeline", func(t *testing.T) {
		assert.Equal(t, []string{"job j1", "job j2@n2", "client c1", "client c2@n2", "node n1", "node n2"}, b.texts("#finding-1 th.lane")[:6])
		assert.Equal(t, []string{"queued", "delete-only", "write-only", "hold", "release"}, lane(1)[:5])
		assert.Equal(t, "done", lane(1)[len(lane(1))-1])
		assert.Equal(t, []string{"queued", "cancel"}, lane(2)[:2])
		assert.Equal(t, "failed", lane(2)[len(lane(2))-1])
		assert.Equal(t, []string{"DELETE", "blocked", "returns"}, lane(4))
		assert.Equal(t, []string{"lag", "sync", "flip-owner", "check"}, lane(6))
		assert.Contains(t, b.texts("#finding-1 .broke .step"), strconv.Itoa(first.Step+1))
		assert.ElementsMatch(t, append(second.Want.Only, second.Got.Only...), b.texts("#finding-3 .evidence:first-of-type mark"))
	})
	part("offline, and hostile text stays text", func(t *testing.T) {
		assert.Zero(t, eval[int](b, `document.querySelectorAll("script, img, [onerror], a:not([href^='#'])").length`))
		assert.Contains(t, b.texts("#finding-4 h2")[0], "<script>document.title='run'</script>")
		assert.Len(t, b.seen("Network.requestWillBeSent"), 1, "the page itself")
		assert.Empty(t, b.seen("Log.entryAdded"))
	})
	part("keyboard", func(t *testing.T) {
		b.tabTo("#auto")
		b.press("ArrowRight")
		b.press("ArrowRight")
		assert.Equal(t, "dark", eval[string](b, "getComputedStyle(document.body).colorScheme"))
		b.tabTo("a[href='#finding-3']")
		b.press("Enter")
		b.until(`document.activeElement.id == "finding-3"`)
		b.tabTo("summary")
		assert.Equal(t, "solid", eval[string](b, "getComputedStyle(document.activeElement).outlineStyle"))
		b.press("Enter")
		assert.Contains(t, b.texts("#finding-3 details[open] pre")[0], "advance j1 before-import")
	})
	part("light and dark, wide and narrow", func(t *testing.T) {
		backgrounds := map[string]bool{}
		for _, scheme := range []string{"light", "dark"} {
			for _, width := range []int{1280, 390} {
				b.screen(width, scheme)
				assert.LessOrEqual(t, eval[int](b, "document.documentElement.scrollWidth"), width)
				screenshot(b, scheme+"-"+strconv.Itoa(width))
			}
			assert.GreaterOrEqual(t, eval[float64](b, worstContrast), 4.5, scheme)
			backgrounds[eval[string](b, "getComputedStyle(document.body).backgroundColor")] = true
		}
		assert.Len(t, backgrounds, 2)
	})
}

// screenshot saves the whole page in the folder DDLFUZZ_TEST_SCREENSHOTS, if that is set.
func screenshot(b *browser, name string) {
	dir := os.Getenv("DDLFUZZ_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	var shot struct{ Data []byte }
	clip := eval[params](b, "({x: 0, y: 0, width: innerWidth, height: document.documentElement.scrollHeight, scale: 1})")
	b.decode(b.call("Page.captureScreenshot", params{"captureBeyondViewport": true, "clip": clip}), &shot)
	require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o600))
}
