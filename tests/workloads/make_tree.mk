# Right answer: the sub-make for "heavy" compiles 2 files and costs far more than the one for "light",
# which compiles 6. The user and system seconds of each compilation are written to NAME.time.
SHELL = bash
export TIMEFORMAT = %3U %3S

.PHONY: all heavy light heavy-objects light-objects
all: heavy light
heavy light:
	$(MAKE) -f $(firstword $(MAKEFILE_LIST)) $@-objects
heavy-objects: heavy1.o heavy2.o
light-objects: light1.o light2.o light3.o light4.o light5.o light6.o

heavy%.cpp:
	printf '#include <%s>\n' algorithm map sstream string >$@
	echo 'void f(std::map<std::string, std::string>& m) { std::ranges::stable_sort(m["key"]); }' >>$@
light%.cpp:
	echo 'int f() { return 0; }' >$@
%.o: %.cpp
	{ time g++ -std=c++20 -O1 -c $< -o $@; } 2>$*.time
