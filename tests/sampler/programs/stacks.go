// Spends its time in goroutines, the allocator, the collector and the vdso.
package main

import (
	"fmt"
	"syscall"
	"time"
)

type tree struct{ left, right *tree }

//go:noinline
func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i * i
	}
	return
}

func used() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func work(done chan int) {
	sum := 0
	for used() < 500*time.Millisecond {
		grow(12)
		sum += leaf(200000) + time.Now().Second()
	}
	done <- sum
}

func main() {
	done := make(chan int)
	go work(done)
	fmt.Println(<-done != 0)
}
