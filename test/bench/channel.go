// The peer of channel.cpp. Its arguments are THREADS CAPACITY ITEMS, and it prints the sum of what
// was received and the seconds that this took.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"
)

func argument(place int) int {
	value, err := strconv.Atoi(os.Args[place])
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	runtime.GOMAXPROCS(argument(1))
	channel := make(chan uint64, argument(2))
	items := uint64(argument(3))
	result := make(chan uint64)

	// Neither side is the main goroutine, which may be tied to its thread.
	start := time.Now()
	go func() {
		for i := uint64(0); i < items; i++ {
			channel <- i
		}
		close(channel)
	}()
	go func() {
		var sum uint64
		for item := range channel {
			sum += item
		}
		result <- sum
	}()
	sum := <-result
	fmt.Println(sum, time.Since(start).Seconds())
}
