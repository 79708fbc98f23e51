# OPKIN_MISSING(DEBIAN-PACKAGE)
# Notes what is missing and goes on, so that one run of configure names everything.
AC_DEFUN([OPKIN_MISSING], [opkin_missing="$opkin_missing $1"])

# OPKIN_LIBRARY(VARIABLE-PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE)
AC_DEFUN([OPKIN_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [], [OPKIN_MISSING([$3])])])

# OPKIN_HEADER(HEADER, DEBIAN-PACKAGE)
AC_DEFUN([OPKIN_HEADER], [AC_CHECK_HEADER([$1], [], [OPKIN_MISSING([$2])], [AC_INCLUDES_DEFAULT])])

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
  AS_IF([test -n "$opkin_missing"],
        [AC_MSG_ERROR([packages are missing. On Debian, run:
  apt-get install$opkin_missing])])
])

# OPKIN_REPORT_MISSING_FOR_TESTS
# What was noted since OPKIN_REPORT_MISSING stops `make check`, but not the build.
AC_DEFUN([OPKIN_REPORT_MISSING_FOR_TESTS], [
  AC_SUBST([MISSING_FOR_TESTS], [$opkin_missing])
  AM_CONDITIONAL([CAN_TEST], [test -z "$opkin_missing"])
  AS_IF([test -n "$opkin_missing"],
        [AC_MSG_NOTICE([to run the tests, you will also need these Debian packages:$opkin_missing])])
])
