#include "stages/models/subjects.hpp"

namespace levada::test {

chain chain::then(const reader<token>& longer,
                  const std::function<cells(const cells&)>& step) const {
  chain made = *this;
  made.real = longer;
  made.model = [input = model, step, indexed = detail::recipe_of(longer)->indexed](pass which) {
    return step(input({.path = which.path, .by_index = which.by_index && indexed}));
  };
  return made;
}

chain chain::then_grouped(const reader<token>& longer,
                          const std::function<cells(const cells&)>& step) const {
  chain made = then(longer, step);
  made.regroups_failures = may_fail;
  return made;
}

std::int64_t combine(std::int64_t first, std::int64_t second) noexcept {
  const std::uint64_t key =
      detail::derive_key(static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(second));
  return static_cast<std::int64_t>(key >> 34U);
}

chain replaced(const chain& input, const reader<token>& real, std::function<cells(pass)> model) {
  chain made = input;
  made.real = real;
  made.model = std::move(model);
  return made;
}

/// A stage that resumes from its input's start has no checkpoint after a cursor or a followed file.
template <auto Extend>
chain from_the_start(const chain& input, choices& draw) {
  return input.recipe().has_cursor || input.recipe().forgets_start ? input : Extend(input, draw);
}

const std::vector<subject>& subjects() {
  static const std::vector<subject> all{
      {"map", with_map},
      {"failing map", with_failing_map},
      {"random map", with_random_map},
      {"filter", with_filter},
      {"shuffle", with_shuffle},
      {"permute", with_permute},
      {"batch", with_batch},
      {"prefetch", with_prefetch},
      {"shard", with_shard},
      {"skip", with_skip},
      {"cache", with_cache},
      {"concat", with_concat},
      {"enumerate", with_enumerate},
      {"flat_map", with_flat_map},
      {"interleave", with_interleave},
      {"loop", with_loop},
      {"mix", with_mix},
      {"repeat", with_repeat},
      {"scan", from_the_start<with_scan>},
      {"skip_errors", with_skip_errors},
      {"take", with_take},
      {"take_while", with_take_while},
      {"transform", from_the_start<with_transform>},
      {"unbatch", with_unbatch},
      {"window", with_window},
      {"zip", with_zip},
      {"bucket_by_length", with_bucket_by_length},
      {"batch_by_tokens", with_batch_by_tokens},
      {"pack", with_pack},
      {"chunk", with_chunk},
      {"pad", with_pad},
      {"to_records and as", with_structs},
#ifdef LEVADA_HAS_FORMATS
      {"follow", with_follow},
#endif
      {"scan with state", with_saved_scan},
      {"map with attempts", with_retrying_map},
      {"throttle", with_throttle},
      {"distinct", from_the_start<with_distinct>},
      {"mix by length", with_length_mix},
      {"shard_lanes", with_lanes},
      {"merge", with_merge},  // `some_subject` needs it last.
  };
  return all;
}

const subject& some_subject(choices& draw) {
  return subjects().at(draw.shape.below(subjects().size() - 1));
}

}  // namespace levada::test
