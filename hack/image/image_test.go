package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// executable writes the headers of a Linux program with one segment.
func executable(t *testing.T, machine elf.Machine, segment elf.ProgType) string {
	t.Helper()
	headers := struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1},
		elf.Prog64{Type: uint32(segment)},
	}
	path := filepath.Join(t.TempDir(), "dovetail")
	if err := os.WriteFile(path, must(binary.Append(nil, binary.LittleEndian, headers)), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEachPlatformGetsItsOwnBinaryAndRunsAsNonRoot(t *testing.T) {
	binaries := []string{executable(t, elf.EM_X86_64, elf.PT_LOAD), executable(t, elf.EM_AARCH64, elf.PT_LOAD)}
	dir := t.TempDir()
	digest := must(write(dir, "1.2.3", binaries))
	index := must(must(layout.ImageIndexFromPath(dir)).ImageIndex(digest))
	if err := validate.Index(index); err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, manifest := range must(index.IndexManifest()).Manifests {
		image := must(index.Image(manifest.Digest))
		config := must(image.ConfigFile()).Config
		got = append(got, fmt.Sprint(manifest.Platform, config.Entrypoint, config.Cmd, config.User))
		if files := must(io.ReadAll(mutate.Extract(image))); !bytes.Contains(files, must(os.ReadFile(binaries[i]))) {
			t.Errorf("%s lacks its binary", manifest.Platform)
		}
	}
	want := []string{"linux/amd64 [/dovetail] [controller]65532:65532", "linux/arm64 [/dovetail] [controller]65532:65532"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if again := must(write(t.TempDir(), "1.2.3", binaries)); again != digest {
		t.Errorf("the digest went from %s to %s", digest, again)
	}
}

func TestImageTrustsAWS(t *testing.T) {
	for block, rest := pem.Decode(trustedRoots()); block != nil; block, rest = pem.Decode(rest) {
		if bytes.Contains(block.Bytes, []byte("Amazon Root CA 1")) {
			return
		}
	}
	t.Error("Amazon Root CA 1 is not among the roots")
}

func TestBinaryThatCouldNotRunIsRefused(t *testing.T) {
	for want, path := range map[string]string{
		"CGO_ENABLED=0":       executable(t, elf.EM_X86_64, elf.PT_INTERP),
		"not amd64 or arm64":  executable(t, elf.EM_RISCV, elf.PT_LOAD),
		"not a Linux program": "main.go",
	} {
		if _, err := write(t.TempDir(), "dev", []string{path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
