#include <levada/reader/detail/read_ahead.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/prefetch.hpp>

namespace levada::detail {

shared_recipe prefetch_recipe(const shared_recipe& input, std::uint64_t count) {
  at_least_one(count, "prefetch's count");
  if (count == automatic) {
    throw usage_error("prefetch's count must be a number; the memory limit bounds a large one");
  }
  stage_recipe made("prefetch", input);
  made.role = identity_role::invisible;
  made.keep_index_and_size();
  made.holds_nothing = true;
  made.only_reads_files = input->only_reads_files;
  made.open = [count](const opening& how) {
    return open_read_ahead(how, how.passed_on(), {.window = count});
  };
  return share(std::move(made));
}

}  // namespace levada::detail
