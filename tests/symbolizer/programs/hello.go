// Two levels of inlining, a method and a generic function.
package main

type counter struct{ total int }

func square(n int) int { return n * n }

func (c *counter) add(n int) { c.total += square(n) + square(n+1) }

//go:noinline
func repeat[T ~int](c *counter, times T) {
	for i := T(0); i < times; i++ {
		c.add(int(i))
	}
}

func main() {
	var c counter
	repeat(&c, 10)
	println(c.total)
}
