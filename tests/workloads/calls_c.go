// Right answer: c_spin takes 1 unit beneath main.small and 3 beneath main.large. Then it calls back into Go, and
// main.viaC>c_calls_go>main.goSpin takes 1 more.
package main

/*
#include <time.h>
extern void goSpin(void);
static __attribute__((noipa)) void c_spin(void) { for (volatile int i = 0; i < 300000; i++); }
static __attribute__((noipa)) void c_calls_go(void) { goSpin(); __asm__ volatile(""); }
*/
import "C"

import (
	"os"
	"strconv"
)

var sum uint64

//export goSpin
//go:noinline
func goSpin() {
	for i := uint64(0); i < 300000; i++ {
		sum = sum*31 + i
	}
}

//go:noinline
func small() { C.c_spin() }

//go:noinline
func large() { C.c_spin(); C.c_spin(); C.c_spin() }

//go:noinline
func viaC() { C.c_calls_go() }

func main() {
	unit, _ := strconv.ParseFloat(os.Args[1], 64)
	for float64(C.clock()) < 4000*unit {
		small()
		large()
	}
	for float64(C.clock()) < 5000*unit {
		viaC()
	}
}
