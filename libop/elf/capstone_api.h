// Includes Capstone's header, whose path relative to pkg-config's include directory changed in version 6.
#pragma once

#if __has_include(<capstone.h>)
#include <capstone.h>
#else
#include <capstone/capstone.h>
#endif
