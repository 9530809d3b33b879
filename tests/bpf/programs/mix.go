// Interfaces, maps, strings, JSON and garbage collection, all on the main thread.
package main

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"runtime"
	"sort"
	"strings"
)

type item struct {
	Name  string
	Price float64
}

func init() { runtime.LockOSThread() }

func main() {
	random := rand.New(rand.NewSource(1))
	totals := map[string]float64{}
	for round := 0; round < 3000; round++ {
		items := make([]item, 200)
		for i := range items {
			items[i] = item{fmt.Sprintf("item %d", random.Intn(500)), float64(random.Intn(9000)) / 100}
		}
		sort.Slice(items, func(a, b int) bool { return items[a].Name < items[b].Name })
		text, _ := json.Marshal(items)
		if err := json.Unmarshal(text, &items); err != nil {
			panic(err)
		}
		for _, one := range items {
			if strings.Contains(one.Name, "7") || one.Price > 45 {
				totals[strings.ToUpper(one.Name)] += one.Price
			}
		}
	}
}
