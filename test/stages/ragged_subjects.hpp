#pragma once

#include "stages/model.hpp"

namespace levada::test {

chain with_bucket_by_length(const chain& input, choices& draw);
chain with_batch_by_tokens(const chain& input, choices& draw);
chain with_pack(const chain& input, choices& draw);
chain with_chunk(const chain& input, choices& draw);
chain with_pad(const chain& input, choices& draw);

}  // namespace levada::test
