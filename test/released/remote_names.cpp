#include <levada/formats/planned_format.hpp>
#include <levada/formats/write.hpp>
#include <levada/reader/stats.hpp>
#include <levada/remote/storage.hpp>

#include "released/names.hpp"

namespace user {

void remote_options(const std::vector<std::string>& headers, const levada::stream_stats& stats) {
  are<std::shared_ptr<levada::storage>>(levada::remote_storage());
  const auto store = levada::remote_storage({.http_headers = headers,
                                             .cache_folder = "cache",
                                             .cache_bytes = 1,
                                             .attempts = 1,
                                             .backoff = 1s,
                                             .idle_timeout = 1s,
                                             .requests = 1,
                                             .ca_file = "ca.pem",
                                             .endpoint = "http://localhost",
                                             .region = "r",
                                             .profile = "p",
                                             .access_key = "k",
                                             .secret_key = "s",
                                             .session_token = "t",
                                             .anonymous = true,
                                             .path_style = true,
                                             .part_bytes = 1});
  use(levada::write_options{.on = store});
  are<std::uint64_t>(store->retry_counter()->load(), stats.retries, stats.memory_limit);
}

levada::task<void> distant_plans(levada::byte_sink& sink, const levada::file_plan& plan,
                                 levada::split_decoder& decoder, levada::byte_source& file) {
  co_await sink.discard();
  const levada::request_limits limits;
  const std::vector<levada::split_part> parts = co_await plan.locate(0, file, limits);
  use(parts.front().number + parts.front().rows);
  const std::vector<std::string_view> blocks;
  co_await decoder.prepare(0, blocks);
}

}  // namespace user
