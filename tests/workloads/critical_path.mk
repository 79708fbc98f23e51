# With make -j2, the critical path is the sleep and then the last count. The first count uses the most CPU
# time, and is not on that path. COUNT is a program that works for four times its argument, in ms.
link: header objects
	$(COUNT) 60

header:
	sleep 2

objects:
	$(COUNT) 120
