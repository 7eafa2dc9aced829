package plain

import "github.com/ddlfuzz/ddlfuzz/internal/repro/plain/player"

func (p *Plan) Play(r *player.Run) { p.play(r) }
