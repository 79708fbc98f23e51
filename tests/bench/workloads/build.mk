# A parallel C++ build: deep stacks, no frame pointers, and a few large processes.
# Usage: make -s -j2 -f PATH/build.mk [unit1 ...]
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

.PHONY: all
all: unit1 unit2 unit3 unit4

unit%:
	g++ -O2 -g -c $(HERE)unit.cpp -o /dev/null
