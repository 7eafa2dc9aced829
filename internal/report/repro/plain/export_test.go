package plain

import "github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"

func (p *Plan) Play(r *player.Run) { p.play(r) }
