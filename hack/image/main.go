// Command image packs Linux builds of cmd/dovetail-controller into a multi-platform
// container image, as /dovetail, in a folder with the OCI layout. It needs no daemon,
// no registry and no base image, and the same binaries always give the same digest.
//
// Usage: image -out DIR [-version VERSION] BINARY...
package main

import (
	"flag"
	"fmt"
	"log"
)

func main() {
	log.SetFlags(0)
	out := flag.String("out", "", "folder to write the image to")
	version := flag.String("version", "dev", "the image's tag")
	flag.Parse()
	if *out == "" || flag.NArg() == 0 {
		log.Fatal("usage: image -out DIR [-version VERSION] BINARY...")
	}
	digest, err := write(*out, *version, flag.Args())
	if err != nil {
		log.Fatalf("image: %v", err)
	}
	fmt.Printf("%s: %s\n", *out, digest)
}
