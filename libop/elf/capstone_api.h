// Capstone's header. pkg-config names its folder up to version 5, and the folder above from version 6.
#pragma once

#if __has_include(<capstone.h>)
#include <capstone.h>
#else
#include <capstone/capstone.h>
#endif
