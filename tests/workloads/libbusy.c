// Part of libraries.c.
#include "burn.h"

KEEP void in_library(double ms) {
    BURN(ms);
}
