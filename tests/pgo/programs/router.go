// A hot call that is too large for Go to inline without a profile, and a hot call through an interface.
package main

import "fmt"

type hasher interface{ hash(value uint64) uint64 }

type shifter struct{ by uint }
type doubler struct{}

func (s *shifter) hash(value uint64) uint64 { return value ^ value>>s.by }
func (doubler) hash(value uint64) uint64    { return 2 * value }

var table [64]uint64
var hashers = []hasher{&shifter{7}, doubler{}}

func route(value uint64) uint64 {
	for i := uint64(0); i < value%4; i++ {
		table[(value+i)%64] += value*31 + table[(value+i+1)%64]*17 + table[(value+i+2)%64]*13
		table[(value+i+3)%64] ^= value*7 + table[(value+i+4)%64]*5 + table[(value+i+5)%64]*3
	}
	return value*2654435761 + table[value%64]
}

//go:noinline
func serve(h hasher, turns int) uint64 {
	state := uint64(1)
	for turn := 0; turn < turns; turn++ {
		state = route(state)
		state = h.hash(state)
	}
	return state
}

func main() {
	fmt.Println(serve(hashers[0], 1000), serve(hashers[1], 1))
}
