#pragma once

// Each stage, as a step from tokens to tokens, beside its model.

#include "stages/models/model.hpp"

namespace levada::test {

/// `real` and `model` in place of `input`'s.
chain replaced(const chain& input, const reader<token>& real, std::function<cells(pass)> model);

// element_subjects.cpp
chain with_map(const chain& input, choices& draw);
chain with_failing_map(const chain& input, choices& draw);
chain with_random_map(const chain& input, choices& draw);
chain with_filter(const chain& input, choices& draw);
chain with_take_while(const chain& input, choices& draw);
chain with_take(const chain& input, choices& draw);
chain with_skip(const chain& input, choices& draw);
chain with_enumerate(const chain& input, choices& draw);
chain with_scan(const chain& input, choices& draw);
chain with_skip_errors(const chain& input, choices& draw);
chain with_transform(const chain& input, choices& draw);
chain with_prefetch(const chain& input, choices& draw);
chain with_cache(const chain& input, choices& draw);
chain with_saved_scan(const chain& input, choices& draw);
chain with_retrying_map(const chain& input, choices& draw);
chain with_throttle(const chain& input, choices& draw);
chain with_distinct(const chain& input, choices& draw);
chain with_loop(const chain& input, choices& draw);

// grouping_subjects.cpp
chain with_batch(const chain& input, choices& draw);
chain with_window(const chain& input, choices& draw);
chain with_unbatch(const chain& input, choices& draw);

// joining_subjects.cpp
chain with_zip(const chain& input, choices& draw);
chain with_concat(const chain& input, choices& draw);
chain with_mix(const chain& input, choices& draw);
chain with_length_mix(const chain& input, choices& draw);
chain with_lanes(const chain& input, choices& draw);
chain with_merge(const chain& input, choices& draw);
chain with_flat_map(const chain& input, choices& draw);
chain with_interleave(const chain& input, choices& draw);

// order_subjects.cpp
chain with_shuffle(const chain& input, choices& draw);
chain with_permute(const chain& input, choices& draw);
chain with_repeat(const chain& input, choices& draw);
chain with_shard(const chain& input, choices& draw);

// record_subjects.cpp
chain with_structs(const chain& input, choices& draw);
chain with_follow(const chain& input, choices& draw);

// ragged_subjects.cpp
chain with_bucket_by_length(const chain& input, choices& draw);
chain with_batch_by_tokens(const chain& input, choices& draw);
chain with_pack(const chain& input, choices& draw);
chain with_chunk(const chain& input, choices& draw);
chain with_pad(const chain& input, choices& draw);

}  // namespace levada::test
