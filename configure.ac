AC_PREREQ([2.69])
AC_INIT([opkin], [0.2.0])
AC_CONFIG_SRCDIR([libop/base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects no-define tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# No other check can run without these two.
AS_IF([test -z "$CXX" && ! command -v g++ >/dev/null && ! command -v clang++ >/dev/null], [OPKIN_MISSING([g++])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [OPKIN_MISSING([pkg-config])])
OPKIN_REPORT_MISSING

# Without Autoconf's usual -g, which makes the commands many times as large and slow to build.
: "${CXXFLAGS=-O2}"
AC_PROG_CXX
AM_PROG_AR
AC_LANG([C++])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AC_ARG_ENABLE([sanitizers],
              [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@], [build with ASan and UBSan, or with TSan])])

AC_MSG_CHECKING([whether $CXX has the C++20 library])
opkin_compiler=$CXX
CXX="$CXX -std=c++20"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <bit>
#include <ranges>
#include <vector>]], [[std::vector<unsigned> v; for (unsigned i : std::views::reverse(v)) return std::bit_cast<int>(i);]])],
                  [AC_MSG_RESULT([yes])],
                  [AC_MSG_RESULT([no])
                   OPKIN_TOO_OLD([$opkin_compiler], [$($opkin_compiler -dumpversion)], [GCC 11 or clang 19])])
OPKIN_REPORT_MISSING

OPKIN_CXXFLAGS="-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers -pthread"
# GCC takes the files of a batch for headers, and would warn of their unnamed namespaces.
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#ifdef __clang__
#error
#endif]])], [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -Wno-subobject-linkage"])
# When optimizing C++20, GCC 12 sees overlapping copies in std::string where there are none.
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#if __GNUC__ != 12
#error
#endif]])], [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -Wno-restrict"])
# GCC 14 sees reads of the alternatives that a std::variant does not hold.
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#if __GNUC__ != 14
#error
#endif]])], [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -Wno-maybe-uninitialized"])
# Clang warns that the std::stable_sort of GCC 12's library calls a deprecated function.
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <version>
#if !defined __clang__ || _GLIBCXX_RELEASE != 12
#error
#endif]])], [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -Wno-deprecated-declarations"])
AS_IF([test "$enable_werror" = yes], [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -Werror"])
AS_CASE([${enable_sanitizers-no}],
        [no], [],
        [yes], [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"],
        [thread], [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -fsanitize=thread"],
        [AC_MSG_ERROR([--enable-sanitizers takes no value, or "thread", but not "$enable_sanitizers"])])
AS_IF([test "$enable_sanitizers" = yes],
      [AC_CHECK_DECL([__clang__],
                     [OPKIN_CXXFLAGS="$OPKIN_CXXFLAGS -fsanitize-ignorelist=$srcdir/tests/ubsan-ignorelist.txt"])])
AC_SUBST([OPKIN_CXXFLAGS])

AC_ARG_VAR([BPF_CC], [clang, to compile the BPF program])
AC_CHECK_PROGS([BPF_CC], [clang clang-19 clang-14])
AS_IF([test -z "$BPF_CC"], [OPKIN_MISSING([clang])])

OPKIN_LIBRARY([BPF], [libbpf], [libbpf-dev], [1.0])
OPKIN_LIBRARY([CAPSTONE], [capstone], [libcapstone-dev], [4])
OPKIN_LIBRARY([CURL], [libcurl], [libcurl4-openssl-dev], [7.56])
OPKIN_LIBRARY([DW], [libdw], [libdw-dev], [0.171])
OPKIN_LIBRARY([ELF], [libelf], [libelf-dev])
OPKIN_LIBRARY([FMT], [fmt], [libfmt-dev], [9])
OPKIN_LIBRARY([LZMA], [liblzma], [liblzma-dev])
OPKIN_LIBRARY([NCURSES], [ncursesw], [libncurses-dev], [6])
OPKIN_LIBRARY([NETTLE], [nettle], [nettle-dev], [3.1])
OPKIN_LIBRARY([ZLIB], [zlib], [zlib1g-dev])
OPKIN_LIBRARY([ZSTD], [libzstd], [libzstd-dev], [1.4])
# Where GNU libiconv is installed, its header hides the C library's.
AC_CHECK_DECL([_LIBICONV_VERSION], [LIBS="$LIBS -liconv"], [], [#include <iconv.h>])
OPKIN_HEADER([boost/filesystem/path.hpp], [libboost-filesystem-dev])
OPKIN_HEADER([libiberty/demangle.h demangle.h], [libiberty-dev], [#define HAVE_DECL_BASENAME 1])
OPKIN_LINKS([boost_filesystem], [libboost-filesystem-dev])
OPKIN_LINKS([iberty], [libiberty-dev])
AC_CHECK_HEADER([linux/perf_event.h],
                [AC_CHECK_DECL([PERF_FORMAT_LOST], [], [
                   AC_COMPUTE_INT([opkin_found], [LINUX_VERSION_CODE], [#include <linux/version.h>])
                   OPKIN_TOO_OLD([Linux's headers], [$((opkin_found / 65536)).$((opkin_found / 256 % 256))], [6.0])
                 ], [#include <linux/perf_event.h>])],
                [OPKIN_MISSING([linux-libc-dev])], [AC_INCLUDES_DEFAULT])
OPKIN_HEADER([perfmon/pfmlib.h], [libpfm4-dev])
OPKIN_HEADER([protozero/pbf_reader.hpp], [libprotozero-dev])
OPKIN_HEADER([rapidjson/writer.h], [rapidjson-dev])
OPKIN_HEADER([tsl/robin_map.h], [robin-map-dev])
OPKIN_REPORT_MISSING

# Only `make check` needs the rest.
OPKIN_LIBRARY([CPPUNIT], [cppunit], [libcppunit-dev])
OPKIN_HEADER([rapidcheck.h], [librapidcheck-dev])
AC_ARG_VAR([PYTHON], [the Python 3 that has pytest, to run the tests])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])
OPKIN_PYTHON_MODULE([pytest], [python3-pytest])
OPKIN_PYTHON_MODULE([pytest_timeout], [python3-pytest-timeout])
OPKIN_PYTHON_MODULE([xdist], [python3-pytest-xdist])
OPKIN_REPORT_MISSING_FOR_TESTS

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
