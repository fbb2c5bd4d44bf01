#include <algorithm>

#include <levada/reader/detail/stage.hpp>
#include <levada/stages/take.hpp>

namespace levada::detail {
namespace {

class take_stage final : public transparent_stage {
 public:
  take_stage(const opening& how, std::uint64_t count)
      : transparent_stage(how, within(how.passed_on(), count)), count_(count) {}

  void expect(const wanted_elements& wanted) override {
    if (input_count() != 0) {
      input().expect(wanted);
    }
  }

 private:
  static opening within(opening input_how, std::uint64_t count) {
    input_how.from.ordinal = std::min(input_how.from.ordinal, count);
    require_valid_state(!input_how.from.mark || input_how.from.mark->ordinal <= count);
    return input_how;
  }

  [[nodiscard]] std::uint64_t left() const noexcept {
    return input_count() == 0 ? 0 : count_ - input().ordinal();
  }

  task<void> produce(run& out, std::size_t demand) override {
    if (left() == 0) {
      co_await close_inputs();  // Now, as the stages after this one may go on for long.
    } else {
      co_await hand_on(input(), out, std::min(demand, left()));
    }
  }

  position save(std::uint64_t /*ordinal*/) override {
    return left() == 0 ? position{.mark = nullptr, .ordinal = count_} : input().where();
  }

  task<std::uint64_t> pass_over(std::uint64_t count) override {
    if (left() == 0) {
      co_return 0;
    }
    co_return co_await input().skip(std::min(count, left()));
  }

  task<bool> jump(const position& later) override {
    require_valid_state(left() != 0 && later.mark->ordinal <= count_);
    return transparent_stage::jump(later);
  }

  std::uint64_t count_;
};

}  // namespace

shared_recipe take_recipe(const shared_recipe& input, std::uint64_t count) {
  stage_recipe made("take", input);
  made.only_reads_files = input->only_reads_files;
  made.arguments = std::to_string(count);
  made.role = identity_role::limit;
  made.indexed = input->indexed;
  made.holds_nothing = true;
  made.size = [input, count]() -> std::optional<std::uint64_t> {
    const std::optional<std::uint64_t> size = size_of(*input);
    return size ? std::optional(std::min(*size, count)) : std::nullopt;
  };
  made.open = [count](const opening& how) -> std::unique_ptr<stage> {
    if (how.picks) {
      return std::make_unique<transparent_stage>(how);
    }
    return std::make_unique<take_stage>(how, count);
  };
  return share(std::move(made));
}

}  // namespace levada::detail
