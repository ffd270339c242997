package process

import (
	"fmt"
	"net"
)

// ReservePorts returns n different loopback ports for programs to listen on.
// Until release is called, the kernel gives none of them to a socket that asks
// for any free port, so a program finds its port free at every restart.
//
// The programs must set SO_REUSEADDR, as Go's and Python's servers do.
func ReservePorts(n int) (ports []int, release func(), err error) {
	var held []net.Conn
	release = func() {
		for _, conn := range held {
			_ = conn.Close() // nothing was written
		}
	}
	for range n {
		server, client, err := connectOnFreePort()
		if err != nil {
			release()
			return nil, nil, fmt.Errorf("reserving a port: %w", err)
		}
		held = append(held, server, client)
		ports = append(ports, server.LocalAddr().(*net.TCPAddr).Port)
	}
	return ports, release, nil
}

// connectOnFreePort returns both ends of a connection whose listener is closed.
// The connection keeps the server's port in use, yet lets a new server listen there.
func connectOnFreePort() (server, client net.Conn, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = listener.Close() }()
	if client, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	for {
		if server, err = listener.Accept(); err != nil {
			_ = client.Close()
			return nil, nil, err
		}
		if server.RemoteAddr().String() == client.LocalAddr().String() {
			return server, client, nil
		}
		_ = server.Close() // a client of the port's previous user
	}
}
