// RapidCheck properties inside CppUnit tests.
//
// The seed is fixed, so that a failure repeats. RC_PARAMS="seed=7 max_success=5000" overrides it.
#pragma once

#include "tests/unit/support.h"

#include <rapidcheck.h>

#include <cstdlib>
#include <utility>

namespace op::test {

template <class Property>
void assert_property(Property&& property) {
    setenv("RC_PARAMS", "seed=1", 0);
    CPPUNIT_ASSERT(rc::check(std::forward<Property>(property)));
}

}  // namespace op::test
