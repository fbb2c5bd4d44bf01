// Stands in for the module in a build without it.

#include <levada/base/error.hpp>
#include <levada/remote/storage.hpp>

namespace levada {

std::shared_ptr<storage> remote_storage(const remote_options& /*options*/) {
  throw usage_error(
      "this build of Levada has no HTTP or S3; install libcurl, OpenSSL and pugixml, and build it "
      "with -Dremote=enabled");
}

}  // namespace levada
