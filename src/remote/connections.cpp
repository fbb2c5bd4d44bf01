#include "remote/connections.hpp"

#include <algorithm>
#include <atomic>

#include <sys/resource.h>
#include <unistd.h>

namespace levada::detail::remote {
namespace {

constexpr std::size_t requests_at_spared_server = 4;

int note_socket(CURL* /*easy*/, curl_socket_t socket, int wanted, void* owner,
                void* /*own*/) noexcept {
  std::map<curl_socket_t, int>& sockets = static_cast<connection*>(owner)->sockets;
  try {
    if (wanted == CURL_POLL_REMOVE) {
      sockets.erase(socket);
    } else {
      sockets[socket] = wanted;
    }
  } catch (const std::bad_alloc&) {
    return -1;
  }
  return 0;
}

/// A connection takes three descriptors.
std::size_t affordable_connections() noexcept {
  rlimit limits{};
  ::getrlimit(RLIMIT_NOFILE, &limits);
  return std::clamp<std::size_t>(limits.rlim_cur / 8, 1, 512);
}

}  // namespace

connection::connection(std::string to)
    : origin(std::move(to)),
      easy(::curl_easy_init(), &curl_easy_cleanup),
      multi(::curl_multi_init(), &curl_multi_cleanup) {
  if (!easy || !multi) {
    throw std::bad_alloc();
  }
  ::curl_multi_setopt(multi.get(), CURLMOPT_SOCKETFUNCTION, &note_socket);
  ::curl_multi_setopt(multi.get(), CURLMOPT_SOCKETDATA, this);
  ::curl_multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, 1L);
}

turnstile::turnstile(std::size_t most) noexcept : process_(::getpid()), most_(most) {}

bool turnstile::is_inherited() const noexcept { return process_ != ::getpid(); }

std::size_t turnstile::turns() {
  const std::lock_guard lock(mutex_);
  return turns_;
}

task<turnstile::turn> turnstile::wait_for_turn() {
  async_mutex::guard passing = co_await gate_.lock();
  if (const std::lock_guard lock(mutex_); ++turns_ == most_) {
    closed_gate_ = std::move(passing);
  }
  co_return turn(this);
}

void turnstile::end_turn::operator()(turnstile* owner) const noexcept {
  if (!owner->is_inherited()) {
    const std::lock_guard lock(owner->mutex_);
    --owner->turns_;
    owner->closed_gate_.reset();
  }
}

connection_pool::connection_pool() : most_(affordable_connections()), requests_(most_) {
  ::curl_global_init(CURL_GLOBAL_DEFAULT);
}

connection_pool& connection_pool::of_process() {
  // None is ever destroyed, because streams may still run while the process exits.
  static std::atomic<connection_pool*> current{nullptr};
  connection_pool* found = current.load();
  if (found == nullptr || found->is_inherited()) {
    std::unique_ptr<connection_pool> made(new connection_pool);
    found = current.compare_exchange_strong(found, made.get()) ? made.release() : found;
  }
  return *found;
}

void connection_pool::spare(const std::string& origin) {
  const std::lock_guard lock(mutex_);
  spared_.try_emplace(origin, requests_at_spared_server);
}

turnstile* connection_pool::queue_at(const std::string& origin) {
  const std::lock_guard lock(mutex_);
  const auto found = spared_.find(origin);
  return found != spared_.end() ? &found->second : nullptr;
}

std::unique_ptr<connection> connection_pool::take(const std::string& origin) {
  std::unique_ptr<connection> found;
  {
    const std::lock_guard lock(mutex_);
    const auto same = std::find_if(idle_.rbegin(), idle_.rend(),
                                   [&](const auto& each) { return each->origin == origin; });
    if (same != idle_.rend()) {
      found = std::move(*same);
      idle_.erase(same.base() - 1);
      return found;
    }
    if (!idle_.empty() && idle_.size() + requests_.turns() > most_) {
      found = std::move(idle_.front());  // It is closed outside the lock.
      idle_.pop_front();
    }
  }
  return std::make_unique<connection>(origin);
}

void connection_pool::give_back(std::unique_ptr<connection> used) noexcept {
  try {
    if (const std::lock_guard lock(mutex_); idle_.size() < most_) {
      idle_.push_back(std::move(used));
    }
  } catch (const std::bad_alloc&) {
    // It is closed instead.
  }
}

}  // namespace levada::detail::remote
