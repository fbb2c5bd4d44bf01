#pragma once

// Rebuilds structs from the paths that name columns. Where all the columns below a name have the
// same lists in every row of the file, the name becomes a list of structs.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <levada/data/record_batch.hpp>

#include "parquet/leaves.hpp"

namespace levada::detail::parquet {

struct list_choices {
  /// The option `separate_lists`.
  std::vector<std::string> separate;
  /// The write has several files, which must agree. So their rows cannot decide.
  bool is_fixed = false;
};

class field_paths {
 public:
  field_paths(const schema& layout, list_choices choices);

  /// The columns in the order of the file, in which those of a struct are neighbours. Each one's
  /// `number` is its index in the schema.
  [[nodiscard]] std::span<const leaf> leaves() const noexcept { return leaves_; }

  /// Takes note of which lists are the same. Throws `data_error` if that changes a fixed choice.
  void look_at(const record_batch& rows);

  /// Parquet's schema, which views this.
  [[nodiscard]] std::vector<schema_node> nodes() const;

 private:
  struct member {
    std::string name;
    std::vector<member> members = {};  // None for a column.
    std::size_t column = 0;
    std::string path = {};
    // Of `leaves_`.
    std::size_t first_leaf = 0;
    std::size_t end_leaf = 0;
    std::size_t common_lists = 0;
  };

  void list_leaves(member& each, const std::string& prefix, const schema& layout);
  void compare_lists(member& each, const record_batch& rows);
  void add_nodes(const member& each, std::size_t outer_lists, std::vector<schema_node>& out) const;

  list_choices choices_;
  member root_;
  std::vector<leaf> leaves_;
};

}  // namespace levada::detail::parquet
