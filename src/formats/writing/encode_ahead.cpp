#include "formats/writing/encode_ahead.hpp"

#include <vector>

#include <levada/formats/detail/write_source.hpp>
#include <levada/reader/detail/read_ahead.hpp>
#include <levada/reader/detail/stage.hpp>

#include "formats/writing/encoder.hpp"

namespace levada::detail {
namespace {

/// Encodes records as if the first began a file. One that it refuses gets no bytes, and neither
/// does one of another schema: the write then encodes those itself, and reports any error in turn.
void encode_run(const output_plan& plan, run& in, run& out, std::size_t count) {
  const std::unique_ptr<record_encoder> encoder = make_encoder(plan);
  const std::span<const record> records = in.view<record>().first(count);
  encoding_state state;
  byte_vector bytes;
  std::vector<std::size_t> ends;
  ends.reserve(count);
  try {
    while (ends.size() < count && bytes.size() < out.byte_limit() &&
           records[ends.size()].schema() == records.front().schema()) {
      encoder->append(records[ends.size()], {}, state, bytes);
      ends.push_back(bytes.size());
    }
  } catch (const data_error&) {
    ends.push_back(bytes.size());
  }
  const buffer all = bytes.release();
  out.room(ends.size());
  for (std::size_t start = 0; const std::size_t end : ends) {
    out.emplace<encoded_record>(encoded_record{in.take<record>(), all.slice(start, end - start)});
    start = end;
  }
}

}  // namespace

shared_recipe encode_ahead(const shared_recipe& input, const output_plan& plan) {
  if (!input->only_reads_files || plan.partitioned() || plan.format == output_format::tar ||
      plan.format == output_format::npy) {
    return nullptr;
  }
  element_work work;
  work.plain = [plan](run& in, run& out, std::size_t count, const std::uint64_t* /*keys*/,
                      call_gate& /*gate*/) {
    try {
      encode_run(plan, in, out, count);
    } catch (...) {
      std::rethrow_exception(as_fatal(std::current_exception()));
    }
  };
  stage_recipe made("encode", run_type_of<encoded_record>, {input});
  made.role = identity_role::invisible;
  made.advice = "give the runtime more threads";
  made.holds_nothing = true;
  made.open = [work = std::move(work)](const opening& how) {
    return open_read_ahead(how, how.passed_on(), {.parallel = automatic, .work = &work});
  };
  return share(std::move(made));
}

}  // namespace levada::detail
