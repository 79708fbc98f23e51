# OPKIN_MISSING(DEBIAN-PACKAGE)
# Notes what is missing and goes on, so that one run of configure names everything.
AC_DEFUN([OPKIN_MISSING], [opkin_missing="$opkin_missing $1"])

# OPKIN_LIBRARY(VARIABLE-PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE)
AC_DEFUN([OPKIN_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [], [OPKIN_MISSING([$3])])])

# OPKIN_HEADER(HEADER, DEBIAN-PACKAGE)
AC_DEFUN([OPKIN_HEADER], [AC_CHECK_HEADER([$1], [], [OPKIN_MISSING([$2])], [AC_INCLUDES_DEFAULT])])

# OPKIN_REPORT_MISSING
AC_DEFUN([OPKIN_REPORT_MISSING], [
  AS_IF([test -n "$opkin_missing"],
        [AC_MSG_ERROR([packages are missing. On Debian, run:
  apt-get install$opkin_missing])])
])
