#include "remote/trust.hpp"

#include <cstdlib>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "remote/transfer.hpp"

namespace levada::detail::remote {
namespace {

CURLcode share_store(CURL* /*easy*/, void* context, void* store) noexcept {
  ::SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), static_cast<X509_STORE*>(store));
  return CURLE_OK;
}

}  // namespace

trusted_certificates::trusted_certificates(std::string_view file)
    : file_(file), store_(nullptr, &X509_STORE_free) {
  for (const char* const name : {"AWS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    const char* const value = std::getenv(name);
    file_ = file_.empty() && value != nullptr ? value : file_;
  }
}

void trusted_certificates::apply_to(CURL* easy) {
  const char* const none = nullptr;
  const curl_version_info_data& built = *::curl_version_info(CURLVERSION_NOW);
  const char* const file = file_.empty() ? built.cainfo : file_.c_str();
  // Other builds of libcurl, such as with GnuTLS, cannot take OpenSSL's store.
  const bool can_share = built.ssl_version != nullptr && file != nullptr &&
                         std::string_view(built.ssl_version).starts_with("OpenSSL/3");
  if (can_share || !file_.empty()) {
    ::curl_easy_setopt(easy, CURLOPT_CAINFO, can_share ? none : file);
    ::curl_easy_setopt(easy, CURLOPT_CAPATH, none);
  }
  if (!can_share) {
    return;
  }
  const std::lock_guard lock(loading_);
  if (!store_) {
    store_.reset(::X509_STORE_new());
    if (!store_ || ::X509_STORE_load_file(store_.get(), file) != 1) {
      store_.reset();
      ::ERR_clear_error();
      throw request_failure{.words = std::string(file) + " must have the certificates to trust",
                            .code = std::errc::protocol_error};
    }
    ::X509_STORE_set_flags(store_.get(), X509_V_FLAG_PARTIAL_CHAIN);  // As libcurl does.
  }
  ::curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, &share_store);
  ::curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, store_.get());
}

}  // namespace levada::detail::remote
