#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <levada/base/error.hpp>

namespace levada {

/// One iteration of a frame.
struct frame_iteration {
  std::string frame;
  std::uint64_t iteration = 0;
};

/// A node has failed, and the rest of its run was cancelled.
class graph_error : public error {
 public:
  graph_error(std::string node, std::vector<frame_iteration> frames, std::exception_ptr cause);

  [[nodiscard]] const std::string& node() const noexcept;
  /// The loops around the node, outermost first.
  [[nodiscard]] const std::vector<frame_iteration>& frames() const noexcept;
  /// The very exception that the node threw.
  [[nodiscard]] std::exception_ptr cause() const noexcept;

 private:
  struct facts;
  std::shared_ptr<const facts> facts_;  // Shared, so that copying the error cannot throw.
};

}  // namespace levada
