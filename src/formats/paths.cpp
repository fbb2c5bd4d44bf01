#include <algorithm>

#include <fmt/format.h>

#include <levada/base/rank.hpp>
#include <levada/formats/paths.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/indexed.hpp>

#include "formats/reading/file_list.hpp"
#include "formats/storage_choice.hpp"

namespace levada {

paths paths::shard(natural rank, natural world) const {
  if (rank >= detail::at_least_one(world, "shard's world")) {
    throw usage_error(fmt::format("shard's rank must be below its world of {}, but is {}",
                                  world.value(), rank.value()));
  }
  paths part = *this;
  part.rank_ = rank_ + (rank * world_);
  part.world_ = detail::saturating_product(world_, world);
  return part;
}

paths paths::shard() const {
  const process_rank own = levada::rank_from_environment();
  return shard(own.rank, own.world);
}

paths paths::on(std::shared_ptr<storage> store) const {
  if (!store) {
    throw usage_error("paths::on must be given a storage, but is given null");
  }
  paths moved = *this;
  moved.storage_ = std::move(store);
  return moved;
}

std::shared_ptr<storage> detail::paths_access::storage_of(const paths& files) {
  if (files.storage_) {
    return files.storage_;
  }
  const std::string_view first =
      files.entries_.empty() ? std::string_view() : files.entries_.front();
  if (std::ranges::count(files.entries_, !is_url(first), &is_url) != 0) {
    throw usage_error(
        "a reader's paths must be all local or all URLs; join two readers with concat");
  }
  return storage_for(first);
}

reader<std::int64_t> detail::indices_of(const std::shared_ptr<file_list>& found) {
  // This is `indexed`, with a size that may be known only once the files are listed.
  const auto indices = [found] { return detail::hidden_indices(found->own().size()); };
  detail::stage_recipe numbers = *detail::recipe_of(detail::hidden_indices(0));
  numbers.arguments.clear();
  numbers.describe_files = [found, indices](detail::file_sizes& sizes) {
    return found->is_known_to(sizes) ? detail::recipe_of(indices())->arguments
                                     : std::string(detail::unlisted_files);
  };
  numbers.prepare = [found](const detail::opening& how) { return found->list(how.context); };
  numbers.size = [found] {
    return found->listed() ? std::optional<std::uint64_t>(found->own().size()) : std::nullopt;
  };
  numbers.open = [indices](const detail::opening& how) {
    return detail::recipe_of(indices())->open(how);
  };
  return detail::reader_of<std::int64_t>(detail::share(std::move(numbers)));
}

reader<std::string> list_files(const paths& files) {
  const auto found = std::make_shared<detail::file_list>(files);
  const auto path_at = [found](std::int64_t index) {
    return found->own()[static_cast<std::size_t>(index)].path;
  };
  detail::stage_recipe made = *detail::recipe_of(detail::attach_map(
      "list_files", detail::indices_of(found), detail::share_function(path_at), {}));
  made.advice = nullptr;
  made.describe_files = [found](detail::file_sizes& sizes) { return found->describe(sizes); };
  // Later stages read the files in ways of their own, so the sizes are taken before any of that.
  made.open = [found, open = made.open](const detail::opening& how) {
    if (how.tracking || how.picks) {
      static_cast<void>(found->describe(*how.sizes));
    }
    return open(how);
  };
  return detail::reader_of<std::string>(detail::share(std::move(made)));
}

}  // namespace levada
