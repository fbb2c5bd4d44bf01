#include <algorithm>
#include <cstring>
#include <new>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

namespace levada {
namespace {

std::string length_name(std::string_view name) { return std::string(name) + "_length"; }
std::string mask_name(std::string_view name) { return std::string(name) + "_mask"; }

std::size_t checked_product(std::size_t left, std::size_t right) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) {
    throw std::bad_alloc();
  }
  return product;
}

/// What each level of lists is padded to.
std::vector<std::size_t> padded_extents(const column& source, const pad_options& options) {
  detail::require_lists(source);
  std::vector<std::size_t> extents;
  for (std::size_t level = 0; level < source.depth(); ++level) {
    extents.push_back(source.longest(level));
  }
  const std::size_t wanted = options.length == automatic ? extents.back() : options.length.value();
  const std::size_t multiple = detail::at_least_one(options.multiple_of, "pad's .multiple_of");
  const std::size_t length =
      checked_product((wanted / multiple) + (wanted % multiple != 0 ? 1 : 0), multiple);
  if (extents.back() > length && !options.truncate) {
    const std::vector<std::int64_t> lengths = source.lengths(source.depth() - 1);
    throw data_error(fmt::format(
        "{} must have lists of at most {} to be padded, but list {} has {}; raise .length or set "
        ".truncate",
        detail::label_of(source), length, std::ranges::max_element(lengths) - lengths.begin(),
        extents.back()));
  }
  extents.back() = length;
  return extents;
}

class padder {
 public:
  padder(const column& source, const pad_options& options)
      : source_(source),
        options_(options),
        extents_(padded_extents(source, options)),
        mask_type_(dtype::boolean, 0, extents_),
        filling_(detail::scalar_access::encode(options.value, source.type(),
                                               "the padding of " + detail::label_of(source))),
        values_(source.type().with_depth(0)),
        lengths_(dtype::int64) {}

  padded_column pad() && {
    std::vector<std::size_t> shape = extents_;
    shape.insert(shape.end(), source_.type().shape().begin(), source_.type().shape().end());
    const column_type type = values_.type().with_shape(std::move(shape));
    if (!detail::is_string(type.element())) {
      const std::size_t record_bytes = type.row_size() * detail::width_of(type.element());
      values_.reserve(0, checked_product(source_.size(), record_bytes));
    }
    mask_.reserve_more(options_.mask ? checked_product(source_.size(), mask_type_.row_size()) : 0);
    for (std::size_t index = 0; index < source_.size(); ++index) {
      write_list(0, index, mask_type_.row_size());
    }

    const std::string& name = source_.name();
    padded_column padded{
        .values = {name, detail::as_rows(std::move(values_).finish(), type, source_.size()),
                   detail::trusted{}},
        .lengths = {length_name(name),
                    detail::within_outer_lists(source_, std::move(lengths_).finish()),
                    detail::trusted{}},
        .side = options_.side};
    if (options_.mask) {
      padded.mask.emplace(mask_name(name),
                          detail::as_rows({.values = mask_.release()}, mask_type_, source_.size()),
                          detail::trusted{});
    }
    return padded;
  }

 private:
  /// Writes one list, which takes up `rows` rows with its padding.
  void write_list(std::size_t level, std::size_t index, std::size_t rows) {
    const column_level& lists = source_.parts().levels[level];
    const detail::entry_range items = detail::inside(lists.offsets, index);
    const std::size_t kept = std::min(items.size(), extents_[level]);
    const std::size_t item_rows = extents_[level] == 0 ? 0 : rows / extents_[level];
    const std::size_t padding = rows - (kept * item_rows);
    write_padding(options_.side == side::left ? padding : 0);
    if (level + 1 < extents_.size()) {
      for (std::size_t item = items.first; item < items.last; ++item) {
        write_list(level + 1, item, item_rows);
      }
    } else if (detail::is_null_at(lists, index)) {
      lengths_.append_null(0);
    } else {
      lengths_.append(static_cast<std::int64_t>(kept));
      write_rows(options_.truncate_side == side::left ? items.last - kept : items.first, kept);
    }
    write_padding(options_.side == side::right ? padding : 0);
  }

  void write_rows(std::size_t first, std::size_t count) {
    const column_level& rows = source_.parts().levels.back();
    const std::size_t stride = rows.nulls.empty() ? count : 1;
    for (std::size_t row = first; row < first + count; row += stride) {
      if (detail::is_null_at(rows, row)) {
        write_padding(1);
      } else {
        values_.append_entries(source_.parts(), source_.depth(), row, stride);
        write_mask(true, stride);
      }
    }
  }

  void write_padding(std::size_t rows) {
    if (rows != 0) {
      values_.append_filled(filling_, rows);
      write_mask(false, rows);
    }
  }

  void write_mask(bool present, std::size_t rows) {
    if (options_.mask) {
      std::memset(mask_.extend(rows), present ? 1 : 0, rows);
    }
  }

  const column& source_;
  pad_options options_;
  std::vector<std::size_t> extents_;
  column_type mask_type_;
  std::string filling_;
  detail::column_writer values_;
  detail::column_writer lengths_;
  detail::byte_vector mask_;
};

/// The leading axes of padded values, which stand for levels of lists.
std::vector<std::size_t> axes_of_lists(const padded_column& padded) {
  const column& values = padded.values;
  detail::require_host(values);
  const std::vector<std::size_t>& shape = values.type().shape();
  const std::size_t depth = padded.lengths.depth() + 1;
  if (values.depth() != 0 || shape.size() < depth || !padded.lengths.type().shape().empty() ||
      values.size() != padded.lengths.size()) {
    throw usage_error(fmt::format(
        "{} must be a row for each record of {}, with an axis for each level, but they are {} of "
        "{} and {} of {}",
        detail::label_of(values), detail::label_of(padded.lengths), values.size(),
        values.type().to_string(), padded.lengths.size(), padded.lengths.type().to_string()));
  }
  std::vector<std::size_t> axes(shape.begin(), shape.begin() + std::ptrdiff_t(depth));
  const column_type mask_type(dtype::boolean, 0, axes);
  if (padded.mask && (padded.mask->type() != mask_type || padded.mask->size() != values.size())) {
    throw usage_error(fmt::format(
        "{} must be {} of {}, but is {} of {}", detail::label_of(*padded.mask), values.size(),
        mask_type.to_string(), padded.mask->size(), padded.mask->type().to_string()));
  }
  return axes;
}

class unpadder {
 public:
  explicit unpadder(const padded_column& padded)
      : padded_(padded),
        extents_(axes_of_lists(padded)),
        lengths_(padded.lengths.values<std::int64_t>()),
        mask_(padded.mask ? padded.mask->values<bool>() : std::span<const bool>()),
        rows_(detail::as_rows(padded.values.parts(), row_type(), 0)),
        out_(rows_.type.with_depth(extents_.size())) {}

  column unpad() && {
    for (std::size_t index = 0; index < padded_.values.size(); ++index) {
      write_list(0, index, index);
    }
    return {padded_.values.name(), std::move(out_).finish(), detail::trusted{}};
  }

 private:
  [[nodiscard]] column_type row_type() const {
    const std::vector<std::size_t>& shape = padded_.values.type().shape();
    return padded_.values.type().with_shape(
        {shape.begin() + static_cast<std::ptrdiff_t>(extents_.size()), shape.end()});
  }

  /// Writes list `index` of a level, which with padding is list `place`.
  void write_list(std::size_t level, std::size_t index, std::size_t place) {
    const column_level& lists = padded_.lengths.parts().levels[level];
    if (detail::is_null_at(lists, index)) {
      out_.append_null(level);
      return;
    }
    const bool innermost = level + 1 == extents_.size();
    const detail::entry_range items = innermost
                                          ? detail::entry_range{0, std::size_t(lengths_[index])}
                                          : detail::inside(lists.offsets, index);
    if (items.size() > extents_[level]) {
      throw data_error(
          fmt::format("{} must have lengths from 0 to {}, but position {} of level {} has {}",
                      detail::label_of(padded_.lengths), extents_[level], index, level,
                      static_cast<std::int64_t>(items.size())));
    }
    const std::size_t first = (place * extents_[level]) +
                              (padded_.side == side::left ? extents_[level] - items.size() : 0);
    if (innermost) {
      write_rows(first, first + items.size());
    }
    for (std::size_t item = 0; !innermost && item < items.size(); ++item) {
      write_list(level + 1, items.first + item, first + item);
    }
    out_.close_list(level);
  }

  void write_rows(std::size_t first, std::size_t last) {
    while (first < last) {
      const bool* const mask = mask_.data();
      const std::size_t null =
          mask_.empty() ? last : std::size_t(std::find(mask + first, mask + last, false) - mask);
      out_.append_entries(rows_, 0, first, null - first);
      if (null != last) {
        out_.append_null(extents_.size());
      }
      first = null + 1;
    }
  }

  const padded_column& padded_;
  std::vector<std::size_t> extents_;
  std::span<const std::int64_t> lengths_;
  std::span<const bool> mask_;
  column_parts rows_;
  detail::column_writer out_;
};

/// Replaces `columns[index]`, which is a column of `batch`, and adds its lengths and mask.
void pad_among(std::vector<column>& columns, const record_batch& batch, std::size_t index,
               const pad_options& options) {
  const column& source = batch.columns()[index];
  const auto add = [&](column added) {
    if (batch.has(added.name())) {
      throw usage_error(fmt::format("padding {} adds {}, but the batch has one; erase it first",
                                    detail::label_of(source), detail::label_of(added)));
    }
    columns.push_back(std::move(added));
  };
  padded_column padded = source.pad(options);
  columns[index] = std::move(padded.values);
  add(std::move(padded.lengths));
  if (padded.mask) {
    add(*std::move(padded.mask));
  }
}

}  // namespace

padded_column column::pad(const pad_options& options) const { return padder(*this, options).pad(); }

column padded_column::unpad() const { return unpadder(*this).unpad(); }

record_batch record_batch::pad(const pad_options& options) const {
  std::vector<column> columns = columns_;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    if (columns_[index].depth() != 0) {
      pad_among(columns, *this, index, options);
    }
  }
  return with_columns(std::move(columns), size_);
}

record_batch record_batch::pad(std::string_view name, const pad_options& options) const {
  std::vector<column> columns = columns_;
  pad_among(columns, *this, schema_.index_of(name), options);
  return with_columns(std::move(columns), size_);
}

record_batch record_batch::unpad(side padding) const {
  record_batch result = *this;
  for (const column& each : columns_) {
    if (!each.type().shape().empty() && has(length_name(each.name()))) {
      result = result.unpad(each.name(), padding);
    }
  }
  return result;
}

record_batch record_batch::unpad(std::string_view name, side padding) const {
  padded_column padded{
      .values = (*this)[name], .lengths = (*this)[length_name(name)], .side = padding};
  record_batch result = *this;
  result.erase(padded.lengths.name());
  if (has(mask_name(name))) {
    padded.mask = (*this)[mask_name(name)];
    result.erase(mask_name(name));
  }
  result.set(padded.unpad());
  return result;
}

}  // namespace levada
