#include <algorithm>

#include <fmt/format.h>

#include <levada/io/detail/read_together.hpp>
#include <levada/io/detail/resumable_sink.hpp>
#include <levada/io/detail/storage.hpp>

#include "io/call.hpp"
#include "io/source_reads.hpp"

namespace levada {

std::string_view file_entry::name() const noexcept {
  return path == "-" ? "standard input" : detail::without_query(path);
}

task<void> byte_sink::discard() { co_return; }

task<buffer> byte_source::read_at(std::uint64_t offset, std::uint64_t size) {
  return detail::read_range(*this, offset, size);
}

void byte_source::throw_changed(std::uint64_t offset) const {
  std::rethrow_exception(
      detail::call_failure(name_, fmt::format("read at byte {}", offset), detail::file_changed));
}

task<file_page> storage::list(std::string prefix, std::string /*page*/) {
  throw usage_error(prefix +
                    ": this storage cannot list its files; for a pattern it must implement list, "
                    "and for a plain name list or find");
}

task<std::optional<file_entry>> storage::find(std::string path) {
  file_page page;
  do {
    page = co_await list(path, page.next);
    const auto found = std::ranges::find(page.files, path, &file_entry::path);
    if (found != page.files.end()) {
      co_return std::move(*found);
    }
  } while (!page.next.empty());
  co_return std::nullopt;
}

task<std::unique_ptr<byte_sink>> storage::create(std::string path, sink_options /*options*/) {
  std::rethrow_exception(detail::call_failure(path, "create", -EROFS));
}

task<std::unique_ptr<detail::resumable_sink>> storage::create_resumable(std::string path,
                                                                        sink_options /*options*/) {
  throw usage_error(path + fmt::format(": this storage cannot continue a write; leave {} out",
                                       detail::the_option("checkpoint")));
}

namespace detail {

bool is_url(std::string_view path) noexcept {
  const std::size_t end =
      path.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
  return end != 0 && end != path.npos && path.substr(end).starts_with("://");
}

bool is_http_url(std::string_view path) noexcept {
  return path.starts_with("http://") || path.starts_with("https://");
}

std::string_view without_query(std::string_view path) noexcept {
  return is_http_url(path) ? path.substr(0, path.find('?')) : path;
}

std::optional<std::vector<file_entry>> find_at_once(const storage& store,
                                                    std::span<const std::string> patterns) {
  const auto* const prompt = dynamic_cast<const prompt_storage*>(&store);
  return prompt != nullptr ? prompt->find_at_once(patterns) : std::nullopt;
}

std::uint64_t current_size(const storage& store, const file_entry& listed) {
  const auto* const prompt = dynamic_cast<const prompt_storage*>(&store);
  return prompt != nullptr ? prompt->current_size(listed) : listed.size;
}

task<std::shared_ptr<byte_source>> open_source(storage& store, std::string path,
                                               source_options options) {
  std::shared_ptr<byte_source> opened = co_await store.open(path, options);
  if (!opened) {
    throw usage_error(path + ": a storage's open must give a source or throw, but gave null");
  }
  co_return opened;
}

void check_count(const byte_source& source, std::size_t count, std::size_t room) {
  if (count > room) {
    throw usage_error(fmt::format("{}: a source's read must give at most {} bytes, but gave {}",
                                  source.name(), room, count));
  }
}

task<void> read_exactly(byte_source& source, std::uint64_t offset, std::span<std::byte> into) {
  for (std::size_t done = 0; done < into.size();) {
    const std::size_t count = co_await source.read(offset + done, into.subspan(done));
    check_count(source, count, into.size() - done);
    if (count == 0) {
      source.throw_changed(offset + done);
    }
    done += count;
  }
}

void require_ranges(const byte_source& source) {
  if (!source.has_ranges()) {
    throw usage_error(fmt::format("{} must be readable at an offset, but can be read only in order",
                                  source.name()));
  }
}

void refuse_second_write(const std::string& path) {
  std::rethrow_exception(call_failure(path, "write while another process does", -EBUSY));
}

}  // namespace detail
}  // namespace levada
