// Burns the CPU in many kinds of place, and prints runtime.Callers of each as JSON.
package main

/*
void burn_in_c(int);
void call_back(void);
*/
import "C"

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
)

var seen sync.Map

//go:noinline
func here() C.int {
	var addresses [64]uintptr
	var places []string
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		places = append(places, fmt.Sprint(frame.Function, ":", frame.Line))
	}
	seen.Store(fmt.Sprint(places), places)
	return 0
}

//go:noinline
func burn(C.int) (sum int) {
	for i := 0; i < 1000000; i++ {
		sum += i * i
	}
	return
}

//go:noinline
func leaf() { burn(here()) }

func inner() { leaf() }
func outer() { inner() }

//go:noinline
func inlined() { outer() }

//go:noinline
func intoC() { C.burn_in_c(here()) }

//go:noinline
func throughC() { C.call_back() }

//go:noinline
func grow(levels int) byte {
	var room [256]byte
	if levels > 0 {
		room[levels%256] = grow(levels - 1)
	}
	return room[levels%7]
}

// The goroutine's stack moves while C's frames point into the old one.
//
//export calledBack
func calledBack() {
	grow(300)
	inlined()
}

// runtime.Callers does its work on the thread's own stack.
//
//go:noinline
func onSystemStack() {
	var addresses [8]uintptr
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, addresses[:])
	}
}

//go:noinline
func growing() { grow(300) }

func used() (usage syscall.Rusage) {
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return
}

func main() {
	work := []func(){inlined, intoC, throughC, onSystemStack, growing, growing, growing, growing}
	for usage := used(); usage.Utime.Nano()+usage.Stime.Nano() < 5e8; usage = used() {
		for _, function := range work {
			done := make(chan bool)
			go func() {
				function()
				done <- true
			}()
			<-done
		}
	}
	seen.Range(func(_, places any) bool { return json.NewEncoder(os.Stdout).Encode(places) == nil })
}
