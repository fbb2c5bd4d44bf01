#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <curl/curl.h>
#include <openssl/x509.h>

namespace levada::detail::remote {

/// The certificates that servers are checked against. libcurl would parse them again for each
/// connection, at 15 ms and a megabyte each, so all connections share these. Any thread may use it.
class trusted_certificates {
 public:
  /// With no file, AWS_CA_BUNDLE or SSL_CERT_FILE names one, or else they are the system's.
  explicit trusted_certificates(std::string_view file);

  /// A connection that was checked against some must not be reused with others.
  [[nodiscard]] const std::string& name() const noexcept { return file_; }

  /// This object must outlive the transfer. Throws `request_failure`.
  void apply_to(CURL* easy);

 private:
  std::string file_;
  std::mutex loading_;
  std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store_;
};

}  // namespace levada::detail::remote
