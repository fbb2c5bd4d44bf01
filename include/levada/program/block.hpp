#pragma once

// `block`, `op` and `variable` are handles into a `program`: copies refer to the same thing, and a
// const handle can edit it. Using one whose thing was removed, or whose program is gone, throws.
// An edit that is refused throws `usage_error` and changes nothing.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/data/schema.hpp>

namespace levada {
namespace detail::programs {

struct block_data;
struct op_data;
struct variable_data;
struct handles;

std::int64_t signed_integer(std::uint64_t number);

}  // namespace detail::programs

class attribute;
class op;
class variable;

/// Where a block looks for a variable.
enum class lookup : unsigned char {
  local,
  visible,  ///< Breadth first: the block, its forward block, its parent, and on from those.
};

using attribute_list = std::vector<std::pair<std::string, attribute>>;

/// Named variables and a list of ops.
class block {
 public:
  /// Nothing for a program's outermost block.
  [[nodiscard]] std::optional<block> parent() const;
  [[nodiscard]] std::optional<block> forward() const;
  /// Lets this block see the variables of another one in its program. It can be set once.
  void set_forward(const block& seen) const;

  /// In the order of their making. With `lookup::visible`, nearest first and none that is shadowed.
  [[nodiscard]] std::vector<variable> variables(lookup where = lookup::local) const;
  [[nodiscard]] std::optional<variable> find(std::string_view name,
                                             lookup where = lookup::visible) const;
  /// A variable that is not found is made in this block.
  variable find_or_create(std::string_view name, lookup where = lookup::visible) const;
  /// False if there is none. Refused while an op uses it.
  bool remove_variable(std::string_view name, lookup where = lookup::local) const;

  [[nodiscard]] std::vector<op> ops() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] op operator[](natural position) const;

  /// A new op has no slots yet, so it takes its place in a chain: it reads what the op before it
  /// gives, and an op after it that names no input reads what it gives.
  op insert(natural position, std::string_view type, const attribute_list& attributes) const;
  op append(std::string_view type, const attribute_list& attributes) const;
  op prepend(std::string_view type, const attribute_list& attributes) const;
  op insert(natural position, std::string_view type) const;
  op append(std::string_view type) const;
  op prepend(std::string_view type) const;
  /// Inserts a deep copy of an op from any program.
  op insert(natural position, const op& original) const;

  /// Removes the ops from `first` up to but without `last`, with their blocks. Refused if one of
  /// those is the forward block of a block that stays.
  void remove_ops(natural first, natural last) const;
  void remove(const op& removed) const;

  /// Puts the ops of `source`, in any program, in place of this block's, and adds its variables.
  /// One with the name of a variable here replaces that; handles to both stay valid. `source` is
  /// left empty.
  void move_from(const block& source) const;
  /// The same with a deep copy, which leaves `source` as it is.
  void copy_from(const block& source) const;

  friend bool operator==(const block&, const block&) = default;

 private:
  friend struct detail::programs::handles;

  explicit block(std::shared_ptr<detail::programs::block_data> data) noexcept
      : data_(std::move(data)) {}

  std::shared_ptr<detail::programs::block_data> data_;
};

enum class variable_kind : unsigned char { reader, record, batch, value };

class variable {
 public:
  [[nodiscard]] std::string name() const;
  [[nodiscard]] block owner() const;

  /// Renames it in every op and attribute that refers to it. Refused if its block has that name
  /// already, or if any name in the program would come to mean another variable.
  void rename(std::string_view name) const;

  /// Without a kind, it is of the kind that it is set to.
  [[nodiscard]] std::optional<variable_kind> kind() const;
  void set_kind(std::optional<variable_kind> kind) const;

  /// The names and types that the columns of its records must have, in any order.
  [[nodiscard]] std::optional<levada::schema> schema() const;
  void set_schema(std::optional<levada::schema> columns) const;

  /// A parameter is given its first value from outside, or else has its default.
  [[nodiscard]] bool is_parameter() const;
  [[nodiscard]] std::optional<attribute> default_value() const;
  /// These two leave it without a default.
  void make_parameter() const;
  void make_ordinary() const;
  /// `fallback` holds neither a variable nor a block.
  void make_parameter(const attribute& fallback) const;

  friend bool operator==(const variable& left, const variable& right) noexcept;

 private:
  friend struct detail::programs::handles;

  explicit variable(std::shared_ptr<detail::programs::variable_data> data) noexcept
      : data_(std::move(data)) {}

  std::shared_ptr<detail::programs::variable_data> data_;
};

/// Stands for the variable of this name that an op's block sees.
struct variable_name {
  std::string name;

  friend bool operator==(const variable_name&, const variable_name&) = default;
};

/// A setting of an op. Numbers are finite, text is UTF-8, and a list holds neither lists nor
/// blocks.
class attribute {
 public:
  using list = std::vector<attribute>;

  attribute(bool flag) noexcept : held_(flag) {}
  template <std::signed_integral Integer>
  attribute(Integer number) noexcept : held_(std::int64_t{number}) {}
  template <std::unsigned_integral Integer>
  attribute(Integer number) : held_(detail::programs::signed_integer(number)) {}
  attribute(double number) noexcept : held_(number) {}
  attribute(std::string text) noexcept : held_(std::move(text)) {}
  attribute(std::string_view text) : held_(std::string(text)) {}
  attribute(const char* text) : held_(std::string(text)) {}
  attribute(list items) noexcept : held_(std::move(items)) {}
  attribute(variable_name reference) noexcept : held_(std::move(reference)) {}
  attribute(const variable& referred) : held_(variable_name{referred.name()}) {}
  attribute(block inner) noexcept : held_(std::move(inner)) {}

  /// Null unless it holds a `T`: `bool`, `std::int64_t`, `double`, `std::string`, `list`,
  /// `variable_name` or `block`.
  template <class T>
  [[nodiscard]] const T* get_if() const noexcept {
    return std::get_if<T>(&held_);
  }

  friend bool operator==(const attribute& left, const attribute& right);

 private:
  friend struct detail::programs::handles;

  std::variant<bool, std::int64_t, double, std::string, list, variable_name, block> held_;
};

/// A named input or output of an op, and the names of the variables in it.
struct op_slot {
  std::string name;
  std::vector<std::string> variables;

  friend bool operator==(const op_slot&, const op_slot&) = default;
};

/// One step of a block. Its main slots are called "input" and "output".
class op {
 public:
  [[nodiscard]] std::string type() const;
  [[nodiscard]] block owner() const;
  [[nodiscard]] std::size_t position() const;

  [[nodiscard]] std::vector<op_slot> inputs() const;
  [[nodiscard]] std::vector<op_slot> outputs() const;

  /// With no variables, the slot is removed. An output that the block does not see is made in it.
  op set_input(std::string_view slot, std::vector<std::string> variables) const;
  op set_output(std::string_view slot, std::vector<std::string> variables) const;
  /// The same for one variable in the main slot.
  op set_input(std::string_view name) const;
  op set_output(std::string_view name) const;

  [[nodiscard]] attribute_list attributes() const;
  [[nodiscard]] std::optional<attribute> get(std::string_view name) const;
  /// Replaces the attribute, or adds it at the end. A block is copied.
  op set(std::string_view name, const attribute& value) const;
  /// Sets the attribute to a new, empty block, and gives that.
  block add_block(std::string_view name) const;
  /// False if there is none.
  bool erase(std::string_view name) const;

  friend bool operator==(const op&, const op&) = default;

 private:
  friend struct detail::programs::handles;

  explicit op(std::shared_ptr<detail::programs::op_data> data) noexcept : data_(std::move(data)) {}

  std::shared_ptr<detail::programs::op_data> data_;
};

}  // namespace levada
