#include "remote/transfer.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include <levada/async/race.hpp>
#include <levada/base/version.hpp>
#include <levada/io/readiness.hpp>

#include "remote/signature.hpp"
#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

using std::chrono::milliseconds;

/// The size of a read from the socket, and about the most that waits for a reader.
constexpr std::size_t receive_bytes = std::size_t{64} << 10U;
constexpr std::size_t most_headers = 1000;

task<void> sleeping(duration delay) { co_await levada::sleep_for(delay); }

}  // namespace

transfer::transfer(const request& wanted)
    : pool_(connection_pool::of_process()),
      trust_(wanted.trust),
      connection_(pool_.take(url_parts(wanted.url).origin() + ' ' + trust_->name())),
      sent_headers_(nullptr, &curl_slist_free_all),
      patience_(wanted.patience) {
  configure(wanted);
  if (::curl_multi_add_handle(connection_->multi.get(), connection_->easy.get()) != CURLM_OK) {
    throw std::bad_alloc();
  }
}

transfer::~transfer() {
  if (pool_.is_inherited()) {
    static_cast<void>(connection_.release());  // Closing it would end the parent's session.
    return;
  }
  // This closes a connection that is in the middle of a reply.
  ::curl_multi_remove_handle(connection_->multi.get(), connection_->easy.get());
  ::curl_easy_reset(connection_->easy.get());
  pool_.give_back(std::move(connection_));
}

void transfer::configure(const request& wanted) {
  const auto set = [this](CURLoption option, auto value) {
    if (const CURLcode code = ::curl_easy_setopt(connection_->easy.get(), option, value);
        code != CURLE_OK) {
      throw request_failure{.words =
                                fmt::format("libcurl refuses its option {}: {}",
                                            static_cast<int>(option), curl_easy_strerror(code))};
    }
  };
  set(CURLOPT_URL, wanted.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PATH_AS_IS, 1L);  // A key may hold "/../".
  // Servers limit each connection's speed, so the ranges must not share one.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_USERAGENT, fmt::format("levada/{}", levada::version).c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // So that leaving does not wait for a name to be resolved.
  set(CURLOPT_CONNECTTIMEOUT_MS,
      static_cast<long>(std::chrono::ceil<milliseconds>(patience_).count()));
  set(CURLOPT_BUFFERSIZE, static_cast<long>(receive_bytes));
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_ERRORBUFFER, complaint_.data());
  set(CURLOPT_HEADERFUNCTION, &take_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &take_body);
  set(CURLOPT_WRITEDATA, this);
  if (wanted.avoids_proxy) {
    set(CURLOPT_NOPROXY, "*");
  }
  if (connection_->origin.starts_with("https:")) {
    trust_->apply_to(connection_->easy.get());
  }
  if (wanted.method == "PUT" || wanted.method == "POST") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(wanted.body.size()));
    set(CURLOPT_POSTFIELDS,
        wanted.body.empty() ? "" : reinterpret_cast<const char*>(wanted.body.data()));
    set(CURLOPT_UPLOAD_BUFFERSIZE, static_cast<long>(receive_bytes));
  }
  if (wanted.method != "GET") {
    set(CURLOPT_CUSTOMREQUEST, wanted.method.c_str());
  }
  const std::vector<std::string> signature =
      wanted.signature ? signature_headers(wanted, std::time(nullptr)) : std::vector<std::string>();
  for (const auto* const some : {&wanted.headers, &wanted.private_headers, &signature}) {
    for (const std::string& each : *some) {
      curl_slist* const longer = ::curl_slist_append(sent_headers_.get(), each.c_str());
      if (longer == nullptr) {
        throw std::bad_alloc();
      }
      static_cast<void>(sent_headers_.release());
      sent_headers_.reset(longer);
    }
  }
  set(CURLOPT_HTTPHEADER, sent_headers_.get());
}

// For both of these, giving less than `size` ends the transfer.

std::size_t transfer::take_header(char* bytes, std::size_t /*one*/, std::size_t size,
                                  void* own) noexcept try {
  transfer& self = *static_cast<transfer*>(own);
  const std::string_view line = trimmed({bytes, size});
  self.has_heard_ = true;
  if (self.status_ != 0) {
    return size;  // It is a trailer.
  }
  if (line.empty()) {
    long status = 0;
    ::curl_easy_getinfo(self.connection_->easy.get(), CURLINFO_RESPONSE_CODE, &status);
    self.status_ = status >= 200 ? status : 0;
  } else if (line.starts_with("HTTP/")) {
    self.is_http_1_0_ = line.starts_with("HTTP/1.0");
    self.headers_.clear();  // They were those of a "100 Continue".
  } else if (const std::size_t colon = line.find(':'); colon != line.npos) {
    self.headers_[in_lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
  return self.headers_.size() <= most_headers ? size : 0;
} catch (const std::bad_alloc&) {
  return 0;
}

std::size_t transfer::take_body(char* bytes, std::size_t /*one*/, std::size_t size,
                                void* own) noexcept try {
  transfer& self = *static_cast<transfer*>(own);
  self.has_heard_ = true;
  if (self.early_.size() >= receive_bytes) {
    self.is_paused_ = true;
    return CURL_WRITEFUNC_PAUSE;
  }
  const std::size_t count = std::min(size, self.room_.size());
  std::copy_n(reinterpret_cast<const std::byte*>(bytes), count, self.room_.data());
  self.room_ = self.room_.subspan(count);
  self.early_.append(bytes + count, size - count);
  return size;
} catch (const std::bad_alloc&) {
  return 0;
}

std::size_t transfer::step(std::span<std::byte> into) {
  CURLM* const multi = connection_->multi.get();
  room_ = into;
  if (std::exchange(is_paused_, false)) {
    ::curl_easy_pause(connection_->easy.get(), CURLPAUSE_CONT);
  }
  int running = 0;
  bool is_sound = ::curl_multi_socket_action(multi, CURL_SOCKET_TIMEOUT, 0, &running) == CURLM_OK;
  for (const auto& [socket, wanted] : std::map(connection_->sockets)) {
    is_sound = is_sound && ::curl_multi_socket_action(multi, socket, 0, &running) == CURLM_OK;
  }
  if (const CURLMsg* const message = ::curl_multi_info_read(multi, &running)) {
    result_ = message->data.result;
  } else if (!is_sound) {
    result_ = CURLE_OUT_OF_MEMORY;
  }
  return into.size() - std::exchange(room_, {}).size();
}

/// False if the time has passed first.
task<bool> transfer::wait_for_sockets(duration most) {
  long wanted = -1;
  ::curl_multi_timeout(connection_->multi.get(), &wanted);
  std::vector<task<void>> waits;
  waits.push_back(sleeping(wanted < 0 ? most : std::min<duration>(most, milliseconds(wanted))));
  for (const auto& [socket, events] : connection_->sockets) {
    if ((events & CURL_POLL_IN) != 0) {
      waits.push_back(levada::wait_until_readable(socket));
    }
    if ((events & CURL_POLL_OUT) != 0) {
      waits.push_back(levada::wait_until_writable(socket));
    }
  }
  const auto first = co_await levada::race(std::move(waits));
  co_return first.index != 0;
}

task<std::size_t> transfer::advance(std::span<std::byte> into) {
  // The server keeps real time, also under a simulation.
  using clock = std::chrono::steady_clock;
  for (time_point heard = clock::now(); !result_;) {
    const std::size_t count = step(into);
    if (count != 0 || result_ || (into.empty() && status_ != 0)) {
      co_return count;
    }
    const time_point now = clock::now();
    heard = std::exchange(has_heard_, false) ? now : heard;
    if (now - heard >= patience_) {
      throw request_failure{.words = fmt::format("the server was silent for {:g} s",
                                                 std::chrono::duration<double>(patience_).count()),
                            .code = std::errc::timed_out,
                            .is_temporary = true};
    }
    has_heard_ = co_await wait_for_sockets(patience_ - (now - heard));
  }
  co_return 0;
}

task<void> transfer::await_headers() {
  const std::span<std::byte> nowhere;
  co_await advance(nowhere);
  if (status_ == 0) {
    fail();
  }
}

task<std::size_t> transfer::read(std::span<std::byte> into) {
  if (early_taken_ != early_.size()) {
    const std::size_t count =
        early_.copy(reinterpret_cast<char*>(into.data()), into.size(), early_taken_);
    early_taken_ += count;
    co_return count;
  }
  early_.clear();
  early_taken_ = 0;
  const std::size_t count = co_await advance(into);
  if (count == 0 && result_ != CURLE_OK) {
    fail();
  }
  co_return count;
}

task<std::string> transfer::text(std::size_t most) {
  constexpr std::size_t piece = 16 << 10U;
  std::string all;
  for (std::size_t count = 1; count != 0 && all.size() <= most;) {
    all.resize(all.size() + piece);
    count = co_await read(std::as_writable_bytes(std::span(all).last(piece)));
    all.resize(all.size() - piece + count);
  }
  co_return all;
}

std::string_view transfer::header(std::string_view name) const noexcept {
  const auto found = headers_.find(name);
  return found != headers_.end() ? found->second : std::string_view();
}

duration transfer::retry_after() const noexcept {
  curl_off_t seconds = 0;
  ::curl_easy_getinfo(connection_->easy.get(), CURLINFO_RETRY_AFTER, &seconds);
  return std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, 300));
}

std::string transfer::redirect() const {
  const char* url = nullptr;
  ::curl_easy_getinfo(connection_->easy.get(), CURLINFO_REDIRECT_URL, &url);
  return url != nullptr ? url : "";
}

void transfer::fail() const {
  const CURLcode code = result_ == CURLE_OK ? CURLE_GOT_NOTHING : *result_;
  request_failure failure{.words =
                              complaint_[0] != 0 ? complaint_.data() : curl_easy_strerror(code)};
  switch (code) {
    case CURLE_OUT_OF_MEMORY:
      throw std::bad_alloc();
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      failure.words += "; name the certificates to trust in SSL_CERT_FILE or the option ca_file";
      [[fallthrough]];
    case CURLE_UNSUPPORTED_PROTOCOL:
      failure.code = std::errc::protocol_error;
      break;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
      failure.code = std::errc::host_unreachable;
      failure.found_no_server = failure.is_temporary = true;
      break;
    default:
      failure.code = code == CURLE_OPERATION_TIMEDOUT ? std::errc::timed_out : std::errc::io_error;
      failure.is_temporary = true;
  }
  throw std::move(failure);
}

}  // namespace levada::detail::remote
