#include <algorithm>

#include <levada/reader/detail/stage.hpp>
#include <levada/stages/skip.hpp>

#include "stages/order/selected_stage.hpp"

namespace levada::detail {
namespace {

/// Opens its input after the skipped elements, as a resume would.
class skip_stage final : public stage {
 public:
  skip_stage(const opening& how, std::uint64_t count) : stage(how), count_(count) {
    const saved_state saved(how.from);
    position start = saved.exists() ? saved.input() : position().after(count);
    if (how.from.clean) {
      start = start.after(how.from.distance());
      arrive();
    }
    add_input(how.input(0, start));
  }

  void expect(const wanted_elements& wanted) override {
    input().expect(wanted.for_input(0, count_));
  }

 private:
  bool reset(const saved_state& /*saved*/) override { return true; }
  task<void> produce(run& out, std::size_t demand) override {
    co_await hand_on(input(), out, demand);
  }
  position save(std::uint64_t ordinal) override { return mark_at(ordinal, {}, {input().where()}); }
  task<std::uint64_t> pass_over(std::uint64_t count) override { return input().skip(count); }

  std::uint64_t count_;
};

}  // namespace

shared_recipe skip_recipe(const shared_recipe& input, std::uint64_t count) {
  stage_recipe made("skip", input);
  made.only_reads_files = input->only_reads_files;
  made.arguments = std::to_string(count);
  made.indexed = input->indexed;
  made.holds_nothing = true;
  made.size = [input, count]() -> std::optional<std::uint64_t> {
    const std::optional<std::uint64_t> size = size_of(*input);
    return size ? std::optional(*size - std::min(*size, count)) : std::nullopt;
  };
  made.open = [count](const opening& how) -> std::unique_ptr<stage> {
    if (how.picks) {
      return open_translated(how,
                             [count](address at) { return address{at.index + count, at.path}; });
    }
    return std::make_unique<skip_stage>(how, count);
  };
  return share(std::move(made));
}

}  // namespace levada::detail
