package process

import (
	"fmt"
	"net"
	"slices"
	"testing"
)

func reserve(t *testing.T, n int) []int {
	t.Helper()
	ports, release, err := ReservePorts(n)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return ports
}

// listenAndStop does what a short-lived server does, and returns the port that it got.
func listenAndStop(t *testing.T, port int) int {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		t.Fatal(err)
	}
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	return listener.Addr().(*net.TCPAddr).Port
}

func TestAReservedPortIsKeptWhileItsProgramIsDown(t *testing.T) {
	ports := reserve(t, 50)
	for _, when := range []string{"before the first start", "after a stop"} {
		// Linux chooses among about 7,000 ports, so some 20 of these would hit one that is not held.
		for range 3000 {
			if port := listenAndStop(t, 0); slices.Contains(ports, port) {
				t.Fatalf("%s, another server was given the reserved port %d", when, port)
			}
		}
		for _, port := range ports {
			listenAndStop(t, port)
		}
	}
}

func TestAReservedPortRefusesClientsWhileItsProgramIsDown(t *testing.T) {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", reserve(t, 1)[0]))
	if err == nil {
		_ = conn.Close()
		t.Error("a client connected, so it would take the program for started")
	}
}
