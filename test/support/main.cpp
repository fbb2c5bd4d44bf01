#define BOOST_TEST_MODULE levada
#include <boost/test/unit_test.hpp>
