// Usage: callers UNIT plain|system-stack|clock|allocate [PROFILE]
// Right answer: main.worker>main.small takes 1 unit and main.worker>main.large 3, whatever they call, on a
// goroutine. With PROFILE, Go's own profiler writes that file.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"syscall"
	"time"
)

var (
	sum     uint64
	kept    []byte
	callers [16]uintptr
)

func mix(x, i uint64) uint64 {
	return (x*6364136223846793005 + i) % 1000003 // hot line
}

//go:noinline
func leaf() {
	x := sum
	for i := uint64(0); i < 20000; i++ {
		x = mix(x, i)
	}
	sum = x
}

var work = map[string]func(){
	"plain": leaf,
	"system-stack": func() {
		for i := 0; i < 300; i++ {
			runtime.Callers(1, callers[:])
		}
	},
	"clock": func() {
		for i := 0; i < 2000; i++ {
			sum += uint64(time.Now().Nanosecond())
		}
	},
	"allocate": func() {
		for i := 0; i < 10; i++ {
			kept = make([]byte, 40000)
		}
	},
}[os.Args[2]]

//go:noinline
func small() { work() }

//go:noinline
func large() { work(); work(); work() }

func userTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func worker(length time.Duration, done chan bool) { // start of worker
	for userTime() < length {
		small()
		large()
	}
	done <- true
}

func main() {
	unit, _ := strconv.ParseFloat(os.Args[1], 64)
	if len(os.Args) > 3 {
		file, _ := os.Create(os.Args[3])
		pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	runtime.LockOSThread() // So that the worker gets another thread than the first, as most do.
	done := make(chan bool)
	go worker(time.Duration(4*unit)*time.Millisecond, done)
	<-done
}
