# OPKIN_MISSING(DEBIAN-PACKAGE)
# Notes what is missing and goes on, so that one run of configure names everything.
AC_DEFUN([OPKIN_MISSING], [AS_CASE(["$opkin_missing "], [*" $1 "*], [], [opkin_missing="$opkin_missing $1"])])

# OPKIN_TOO_OLD(NAME, VERSION-FOUND, VERSION-NEEDED)
AC_DEFUN([OPKIN_TOO_OLD], [opkin_too_old="$opkin_too_old
  $1: found $2, but opkin needs $3 or later"])

# OPKIN_LIBRARY(VARIABLE-PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE, [OLDEST-VERSION])
AC_DEFUN([OPKIN_LIBRARY], [
  PKG_CHECK_MODULES([$1], [$2]m4_ifval([$4], [[ >= $4]]), [], [m4_ifval([$4], [
    AS_IF([opkin_found=$($PKG_CONFIG --modversion $2 2>&AS_MESSAGE_LOG_FD) && ! $PKG_CONFIG --atleast-version=$4 $2],
          [OPKIN_TOO_OLD([$2], [$opkin_found], [$4])],
          [OPKIN_MISSING([$3])])], [OPKIN_MISSING([$3])])])
])

# OPKIN_HEADER(HEADERS, DEBIAN-PACKAGE, [PROLOGUE])
# Any one of HEADERS will do.
AC_DEFUN([OPKIN_HEADER], [
  opkin_found=no
  m4_foreach_w([header], [$1], [
    AS_IF([test $opkin_found = no], [AC_CHECK_HEADER(header, [opkin_found=yes], [], [AC_INCLUDES_DEFAULT
$3])])])
  AS_IF([test $opkin_found = no], [OPKIN_MISSING([$2])])
])

# OPKIN_LINKS(LIBRARY, DEBIAN-PACKAGE)
# For a library that pkg-config does not know.
AC_DEFUN([OPKIN_LINKS], [AC_CHECK_LIB([$1], [main], [:], [OPKIN_MISSING([$2])])])

# OPKIN_PYTHON_MODULE(MODULE, DEBIAN-PACKAGE)
AC_DEFUN([OPKIN_PYTHON_MODULE], [
  AC_MSG_CHECKING([for the Python module $1])
  AS_IF(["$PYTHON" -c 'import $1' 2>&AS_MESSAGE_LOG_FD],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         OPKIN_MISSING([$2])])
])

# OPKIN_REPORT_MISSING
AC_DEFUN([OPKIN_REPORT_MISSING], [
  opkin_report=
  AS_IF([test -n "$opkin_missing"], [opkin_report="
Packages are missing. On Debian, run:
  apt-get install$opkin_missing"])
  AS_IF([test -n "$opkin_too_old"], [opkin_report="$opkin_report
These are too old:$opkin_too_old
Install newer ones, and name them with CXX or PKG_CONFIG_PATH if they are not the system's own."])
  AS_IF([test -n "$opkin_report"], [AC_MSG_ERROR([opkin cannot be built here yet.$opkin_report])])
])

# OPKIN_REPORT_MISSING_FOR_TESTS
# What was noted since OPKIN_REPORT_MISSING stops `make check`, but not the build.
AC_DEFUN([OPKIN_REPORT_MISSING_FOR_TESTS], [
  AC_SUBST([MISSING_FOR_TESTS], [$opkin_missing])
  AM_CONDITIONAL([CAN_TEST], [test -z "$opkin_missing"])
  AS_IF([test -n "$opkin_missing"],
        [AC_MSG_NOTICE([to run the tests, you will also need these Debian packages:$opkin_missing])])
])
