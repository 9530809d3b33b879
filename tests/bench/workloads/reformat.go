// Parses, prints and compresses the Go files of a directory, and prints a checksum of the result.
// With CPU_PROFILE set, it writes Go's own CPU profile there.
package main

import (
	"compress/flate"
	"fmt"
	"go/format"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	runtime.GOMAXPROCS(1)
	if path := os.Getenv("CPU_PROFILE"); path != "" {
		must(0, pprof.StartCPUProfile(must(os.Create(path))))
		defer pprof.StopCPUProfile()
	}
	sum := crc32.NewIEEE()
	packer := must(flate.NewWriter(sum, flate.BestSpeed))
	for round := must(strconv.Atoi(os.Args[2])); round > 0; round-- {
		for _, path := range must(filepath.Glob(os.Args[1] + "/*.go")) {
			must(packer.Write(must(format.Source(must(os.ReadFile(path))))))
		}
	}
	must(0, packer.Close())
	fmt.Println(sum.Sum32())
}
