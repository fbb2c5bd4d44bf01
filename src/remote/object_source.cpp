#include "remote/object_source.hpp"

#include <algorithm>
#include <mutex>

#include <fmt/format.h>
#include <isa-l/crc64.h>

#include <levada/base/error.hpp>

#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

constexpr std::size_t passed_at_once = std::size_t{64} << 10U;

/// What the headers of a reply say about its object and its body.
struct reply_facts {
  explicit reply_facts(const transfer& answer) {
    identity.tag = answer.header(answer.header("etag").empty() ? "last-modified" : "etag");
    if (answer.status() != 206) {
      if (answer.header("transfer-encoding").empty()) {
        identity.size = whole_number(answer.header("content-length"));
      }
      end = identity.size.value_or(UINT64_MAX);
      return;
    }
    std::string_view rest = answer.header("content-range");  // "bytes FIRST-LAST/SIZE"
    const auto next = [&rest](char before) {
      const std::string_view part = rest.substr(0, rest.find(before));
      rest.remove_prefix(std::min(part.size() + 1, rest.size()));
      return part;
    };
    const bool in_bytes = in_lower_case(next(' ')) == "bytes";
    const std::optional<std::uint64_t> from = whole_number(next('-'));
    const std::optional<std::uint64_t> last = whole_number(next('/'));
    identity.size = whole_number(rest);
    if (!in_bytes || !from || !last || *last < *from ||
        *last >= identity.size.value_or(UINT64_MAX)) {
      throw request_failure{.words = "the reply's Content-Range is malformed",
                            .is_temporary = true};
    }
    first = *from;
    end = *last + 1;
  }

  source_identity identity;
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

task<reply> get_range(object_address& address, std::uint64_t first, std::uint64_t count) {
  return address.get({fmt::format("Range: bytes={}-{}", first, first + count - 1)});
}

task<reply> get_whole(object_address& address) { return address.get({}); }

/// The reply has promised more than `done` bytes. It adds to that as they come.
task<void> fill_from(transfer& answer, std::span<std::byte> into, std::size_t& done) {
  while (done < into.size()) {
    const std::size_t count = co_await answer.read(into.subspan(done));
    if (count == 0) {
      throw request_failure{.words = "the reply is shorter than it says", .is_temporary = true};
    }
    done += count;
  }
}

/// Whether a failure means that an object which was there is gone, or shorter.
bool shows_change(const request_failure& failure) noexcept {
  return failure.code == std::errc::no_such_file_or_directory || failure.status == 416;
}

class ranged_source final : public byte_source {
 public:
  ranged_source(std::shared_ptr<object_address> address, source_identity pinned, buffer start)
      : byte_source(address->name, std::move(pinned), true),
        address_(std::move(address)),
        start_(std::move(start)) {}

  /// After a failure it gives the bytes so far, so the next call goes on from there.
  task<std::size_t> read(std::uint64_t offset, std::span<std::byte> into) override {
    const std::uint64_t size = *identity().size;
    into = into.first(std::min<std::uint64_t>(into.size(), size - std::min(size, offset)));
    std::size_t done = take_from_start(offset, into);
    if (done != 0 || into.empty()) {
      co_return done;
    }
    const std::function<task<void>()> attempt = [&] { return try_to_read(offset, into, done); };
    const std::string context = fmt::format("{}: cannot read at byte {}", name(), offset);
    co_await address_->web->retry(context, attempt);
    co_return done;
  }

 private:
  /// The start serves only the first read, because no memory limit counts it.
  std::size_t take_from_start(std::uint64_t offset, std::span<std::byte> into) {
    const std::lock_guard lock(mutex_);
    const buffer start = std::exchange(start_, {});
    const std::size_t from = std::min<std::uint64_t>(offset, start.size());
    const std::size_t count = std::min(into.size(), start.size() - from);
    std::copy_n(start.data() + from, count, into.data());
    return count;
  }

  task<void> try_to_read(std::uint64_t offset, std::span<std::byte> into, std::size_t& done) {
    const turnstile::turn turn = co_await connection_pool::of_process().wait_for_turn();
    try {
      const reply answer = co_await get_range(*address_, offset, into.size());
      const reply_facts facts(*answer);
      if (facts.identity.tag != identity().tag ||
          facts.identity.size.value_or(*identity().size) != identity().size) {
        throw_changed(offset);
      }
      if (facts.first > offset || facts.end <= offset) {
        throw request_failure{.words = "the reply has another range", .is_temporary = true};
      }
      // A server may always send more than the range, even the whole object.
      const buffer scratch = buffer::allocate(facts.first != offset ? passed_at_once : 0);
      for (std::uint64_t left = offset - facts.first; left != 0;) {
        std::size_t passed = 0;
        co_await fill_from(
            *answer, scratch.as<std::byte>().first(std::min<std::uint64_t>(left, scratch.size())),
            passed);
        left -= passed;
      }
      co_await fill_from(
          *answer, into.first(std::min<std::uint64_t>(into.size(), facts.end - offset)), done);
    } catch (const request_failure& failure) {
      if (shows_change(failure)) {
        throw_changed(offset);
      }
      if (done == 0) {
        throw;
      }
      address_->web->count_retry();
    }
  }

  std::shared_ptr<object_address> address_;
  std::mutex mutex_;
  buffer start_;
};

/// After a failure it reads the object again, and goes on if the bytes so far are the same.
class ordered_source final : public byte_source {
 public:
  ordered_source(std::shared_ptr<object_address> address, source_identity pinned, reply open)
      : byte_source(address->name, std::move(pinned), false),
        address_(std::move(address)),
        answer_(std::move(open)) {}

  task<std::size_t> read(std::uint64_t /*offset*/, std::span<std::byte> into) override {
    std::size_t count = 0;
    const std::function<task<void>()> attempt = [&] { return try_to_read(into, count); };
    const std::string context = fmt::format("{}: cannot read at byte {}", name(), given_.bytes);
    if (!into.empty()) {
      co_await address_->web->retry(context, attempt);
    }
    co_return count;
  }

 private:
  struct progress {
    void add(std::span<const std::byte> more) noexcept {
      bytes += more.size();
      crc =
          ::crc64_ecma_refl(crc, reinterpret_cast<const unsigned char*>(more.data()), more.size());
    }

    std::uint64_t bytes = 0;
    std::uint64_t crc = 0;
  };

  task<void> try_to_read(std::span<std::byte> into, std::size_t& count) {
    try {
      if (!answer_) {
        answer_ = co_await catch_up();
      }
      count = co_await answer_->read(into);
      given_.add(into.first(count));
    } catch (const request_failure& failure) {
      answer_.reset();
      if (shows_change(failure)) {
        throw_changed(given_.bytes);
      }
      throw;
    }
  }

  task<reply> catch_up() {
    reply again = co_await get_whole(*address_);
    const bool is_same = again->status() == 200 && reply_facts(*again).identity == identity();
    const buffer scratch = buffer::allocate(passed_at_once);
    progress passed;
    for (std::size_t count = 1; is_same && count != 0 && passed.bytes != given_.bytes;) {
      const auto room = scratch.as<std::byte>().first(
          std::min<std::uint64_t>(scratch.size(), given_.bytes - passed.bytes));
      count = co_await again->read(room);
      passed.add(room.first(count));
    }
    if (!is_same || passed.bytes != given_.bytes || passed.crc != given_.crc) {
      throw_changed(given_.bytes);
    }
    co_return again;
  }

  std::shared_ptr<object_address> address_;
  reply answer_;
  progress given_;
};

task<void> try_to_open(const std::shared_ptr<object_address>& address, std::size_t first_bytes,
                       std::shared_ptr<byte_source>& opened) {
  const turnstile::turn turn = co_await connection_pool::of_process().wait_for_turn();
  reply answer;
  try {
    answer = co_await get_range(*address, 0, first_bytes);
  } catch (const request_failure& failure) {
    if (failure.status != 416) {  // That is for an empty object.
      throw;
    }
  }
  // Without a tag, nothing would show that two ranges are from different versions.
  const auto is_pinned = [&] {
    const source_identity found = reply_facts(*answer).identity;
    return found.size && !found.tag.empty();
  };
  if (!answer || (answer->status() == 206 && !is_pinned())) {
    answer.reset();
    answer = co_await get_whole(*address);
  }
  const reply_facts facts(*answer);
  if ((answer->status() != 200 && answer->status() != 206) || facts.first != 0) {
    throw request_failure{
        .words = fmt::format("HTTP {} without the start of the file", answer->status()),
        .is_temporary = answer->status() == 206};
  }
  // Some servers answer so to a range that has all of the object.
  const bool is_short =
      facts.end <= first_bytes && (facts.end == 0 || answer->header("accept-ranges") == "bytes");
  if (is_pinned() && (answer->status() == 206 || is_short)) {
    const buffer start = buffer::allocate(std::min<std::uint64_t>(facts.end, first_bytes));
    std::size_t done = 0;
    co_await fill_from(*answer, start.as<std::byte>(), done);
    opened = std::make_shared<ranged_source>(address, facts.identity, start);
  } else if (answer->status() == 200) {
    opened = std::make_shared<ordered_source>(address, facts.identity, std::move(answer));
  } else {
    throw request_failure{.words = "the server sends only a part of the file"};
  }
}

}  // namespace

task<std::shared_ptr<byte_source>> open_object(std::shared_ptr<object_address> address,
                                               std::size_t first_bytes) {
  std::shared_ptr<byte_source> opened;
  const std::function<task<void>()> attempt = [&] {
    return try_to_open(address, first_bytes, opened);
  };
  const std::string context = address->name + ": cannot open";
  co_await address->web->retry(context, attempt);
  co_return opened;
}

// It is no HEAD, because a signed URL allows only a GET, and S3 says what is wrong only in a body.
task<std::optional<std::uint64_t>> size_of_object(std::shared_ptr<object_address> address) {
  try {
    const std::shared_ptr<byte_source> opened = co_await open_object(std::move(address), 1);
    co_return opened->identity().size.value_or(0);
  } catch (const io_error& failure) {
    if (failure.code() != std::errc::no_such_file_or_directory) {
      throw;
    }
  }
  co_return std::nullopt;
}

}  // namespace levada::detail::remote
