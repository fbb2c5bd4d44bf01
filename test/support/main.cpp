#define BOOST_TEST_MODULE levada
#include <boost/test/unit_test.hpp>

// libstdc++ counts the owners of an exception, and of its message, where ThreadSanitizer cannot
// see. So the last owner's freeing looks like a race with another thread's earlier reading.
// Nor does it see that Asio's signal handler, which only writes to a pipe, is installed after that
// pipe is opened.
// NOLINTNEXTLINE(*-reserved-identifier, *-identifier-naming, cert-dcl*)
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\n"
         "race:__cxa_end_catch\n"
         "race:_Unwind_DeleteException\n"
         "race:std::runtime_error::~runtime_error\n"
         "race:std::logic_error::~logic_error\n"
         "race:boost_asio_signal_handler\n";
}
