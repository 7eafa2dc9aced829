package mock

import (
	"cmp"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
)

// From MySQL's client/server protocol.
const (
	protocol41, useTLS, secureLogin = 0x0200, 0x0800, 0x8000
	comQuit, comQuery               = 1, 3
	okPacket                        = "\x00\x00\x00\x02\x00\x00\x00"
	eofPacket                       = "\xfe\x00\x00\x02\x00"
	// greetingEnd is a collation, a status, unused bytes, the rest of the salt and a way to log in.
	greetingEnd = "\x2e\x02\x00\x00\x00\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00saltsaltsalt\x00mysql_native_password\x00"
	// textColumn is a column with no name, of type VAR_STRING.
	textColumn = "\x03def\x00\x00\x00\x00\x00\x0c\x2e\x00\xff\x00\x00\x00\xfd\x00\x00\x00\x00\x00"
)

// wire frames packets. After an error it does nothing.
type wire struct {
	conn     net.Conn
	sequence byte
	err      error
}

func (w *wire) write(payload string) {
	if w.err == nil {
		header := binary.LittleEndian.AppendUint32(nil, uint32(len(payload))|uint32(w.sequence)<<24)
		_, w.err = w.conn.Write(append(header, payload...))
		w.sequence++
	}
}

func (w *wire) read() []byte {
	var header [4]byte
	if w.err == nil {
		_, w.err = io.ReadFull(w.conn, header[:])
	}
	payload := make([]byte, binary.LittleEndian.Uint32(header[:])&0xffffff)
	_, err := io.ReadFull(w.conn, payload)
	w.sequence, w.err = header[3]+1, cmp.Or(w.err, err)
	return payload
}

// serve logs anybody in, over TLS if it is offered and taken, and answers queries.
func (n *Node) serve(conn net.Conn, config *tls.Config) error {
	w := &wire{conn: conn}
	flags := uint16(protocol41 | secureLogin)
	if config != nil {
		flags |= useTLS
	}
	w.write("\x0a8.0.11\x00\x01\x00\x00\x00saltsalt\x00" + string(binary.LittleEndian.AppendUint16(nil, flags)) + greetingEnd)
	if hello := w.read(); w.err == nil && binary.LittleEndian.Uint16(hello)&useTLS != 0 {
		w.conn = tls.Server(conn, config)
		w.read()
	}
	w.write(okPacket)
	transcript := n.newTranscript()
	for command := w.read(); w.err == nil && command[0] != comQuit; command = w.read() {
		var rows [][]string
		if command[0] == comQuery {
			n.record(transcript, string(command[1:]))
			rows = n.Run(string(command[1:]))
		}
		w.answer(rows)
	}
	return w.err
}

func (w *wire) answer(rows [][]string) {
	if len(rows) == 0 {
		w.write(okPacket)
		return
	}
	w.write(string([]byte{byte(len(rows[0]))}))
	for range rows[0] {
		w.write(textColumn)
	}
	w.write(eofPacket)
	for _, row := range rows {
		var packet []byte
		for _, cell := range row {
			packet = append(append(packet, byte(len(cell))), cell...)
		}
		w.write(string(packet))
	}
	w.write(eofPacket)
}
