#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>

#include "stages/user_state.hpp"

namespace levada::detail {

/// The checkpoints and failures of `generate`, whatever runs the generator. With a user's state, it
/// saves that state as it was at the last `co_yield`. A failure is not saved, so a resume tries
/// again from there.
class generate_stage : public stage {
 protected:
  explicit generate_stage(const opening& how)
      : stage(how),
        saves_(recipe().has_cursor && how.tracking),
        state_("generate", saved_state(how.from).numbers_from(0)) {}

  /// Whether it is inside the generator, or holds what that gave. A drain lets this flow out.
  [[nodiscard]] virtual bool is_under_way() const = 0;
  /// Appends up to `demand` elements, or none at the end. It starts the generator, also after
  /// `stop`.
  virtual task<void> generate(run& out, std::size_t demand) = 0;
  /// The bytes of the state after the last element.
  [[nodiscard]] virtual std::string current_state() const = 0;

  /// Gives `load` the state that the generator must start from, unless that is the first.
  void load_state(const std::function<void(std::string_view)>& load) { state_.load(load, gate()); }

 private:
  task<void> produce(run& out, std::size_t demand) final;
  void save_state(run& out);
  position save(std::uint64_t ordinal) final;
  task<bool> jump(const position& later) final;

  bool saves_;
  bool broken_ = false;
  user_state state_;
};

}  // namespace levada::detail
