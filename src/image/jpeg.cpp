#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <map>
#include <new>
#include <optional>
#include <vector>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "image/huffman.hpp"
#include "image/image_file.hpp"

namespace levada::detail::images {
namespace {

/// Each scan of a progressive JPEG takes a pass over the image. Encoders write about ten.
constexpr int most_scans = 500;

/// How libjpeg's `jpeg_entropy_decoder` starts, in every version since 6b. Not every distribution
/// installs the header that has it.
struct entropy_methods {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*);
};

/// libjpeg's state. It reports a failure by a jump, which `call` turns into an exception.
class jpeg_library {
 public:
  jpeg_library() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = jump_out;
    errors_.emit_message = judge_warning;
    call([this] { jpeg_create_decompress(&state); });
    progress_.progress_monitor = limit_scans;
    state.progress = &progress_;
  }
  jpeg_library(const jpeg_library&) = delete;
  jpeg_library& operator=(const jpeg_library&) = delete;
  ~jpeg_library() { jpeg_destroy_decompress(&state); }

  /// `work` must hold nothing that has a destructor.
  template <class Work>
  void call(const Work& work) {
    if (setjmp(jump_) != 0) {
      throw_failure();
    }
    work();
  }

  /// Puts a `scan_decoder` in place of libjpeg's own, if the file has one sequential scan. It must
  /// follow `jpeg_start_decompress`, which checks the tables and supplies any that are missing.
  void take_over_scan(std::string_view scan) {
    if (state.progressive_mode != 0 || state.arith_code != 0 || state.Ss != 0 ||
        state.data_precision != 8 || jpeg_has_multiple_scans(&state) != 0) {
      return;
    }
    std::vector<scan_decoder::block_coding> unit;
    for (const int number : std::span(state.MCU_membership, state.blocks_in_MCU)) {
      const jpeg_component_info& component = *state.cur_comp_info[number];
      unit.push_back({&table_for(state.dc_huff_tbl_ptrs[component.dc_tbl_no]),
                      &table_for(state.ac_huff_tbl_ptrs[component.ac_tbl_no]),
                      static_cast<std::size_t>(number)});
    }
    scan_.emplace(scan, std::move(unit), state.restart_interval);
    reinterpret_cast<entropy_methods*>(state.entropy)->decode_mcu = decode_unit;
  }

  jpeg_decompress_struct state{};

 private:
  const huffman_table& table_for(const JHUFF_TBL* stored) {
    return tables_.try_emplace(stored, std::span(stored->bits).subspan<1>(), stored->huffval)
        .first->second;
  }

  static boolean decode_unit(j_decompress_ptr own, JBLOCKROW* blocks) {
    auto* const common = reinterpret_cast<j_common_ptr>(own);
    const scan_fault fault = of(common).scan_->decode_unit(blocks);
    if (fault != scan_fault::none) {
      own->err->msg_code = fault == scan_fault::bad_code ? JWRN_HUFF_BAD_CODE : JWRN_HIT_MARKER;
      jump_out(common);
    }
    return TRUE;
  }

  static jpeg_library& of(j_common_ptr common) {
    return *static_cast<jpeg_library*>(common->client_data);
  }

  [[noreturn]] static void jump_out(j_common_ptr common) { std::longjmp(of(common).jump_, 1); }

  /// After some warnings libjpeg would make pixels up.
  static void judge_warning(j_common_ptr common, int level) {
    constexpr std::array harmless{JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM,
                                  JWRN_NOT_SEQUENTIAL};
    if (level < 0 && std::ranges::count(harmless, common->err->msg_code) == 0) {
      jump_out(common);
    }
  }

  static void limit_scans(j_common_ptr common) {
    if (of(common).state.input_scan_number > most_scans) {
      jump_out(common);
    }
  }

  [[noreturn]] void throw_failure() {
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) {
      throw std::bad_alloc();
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) {
      throw data_error("the JPEG is cut short");
    }
    if (state.input_scan_number > most_scans) {
      throw data_error(fmt::format("the JPEG must have at most {} scans", most_scans));
    }
    std::array<char, JMSG_LENGTH_MAX> words{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state), words.data());
    throw data_error(fmt::format("the JPEG cannot be decoded: {}", words.data()));
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
  std::map<const JHUFF_TBL*, huffman_table> tables_;
  std::optional<scan_decoder> scan_;
};

/// The inks are stored inverted, as Adobe's programs write them.
void inks_to_colours(pixel_rows rows) noexcept {
  for (std::size_t y = 0; y < rows.height; ++y) {
    for (pixel& each : std::span(rows.row(y), rows.width)) {
      const pixel light = each >> 24U;
      pixel colours = 0;
      for (const unsigned shift : {0U, 8U, 16U}) {
        const pixel ink = 255 - ((each >> shift) & 255U);
        colours |= (light - (((ink * light) + 127) / 255)) << shift;
      }
      each = colours;
    }
  }
}

class jpeg_file final : public image_file {
 public:
  jpeg_file(std::string_view bytes, pixel_values values) {
    library_.call([&] {
      jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&state_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&state_, TRUE);
    });
    if (values == pixel_values::indices && state_.num_components != 1) {
      refuse_colours("JPEG");
    }
    // Decoding stops below the crop. So that a cut file fails whatever the crop, look for its end.
    scans_ = bytes.substr(bytes.size() - state_.src->bytes_in_buffer);
    if (scans_.rfind("\xff\xd9") == scans_.npos) {
      throw data_error("the JPEG is cut short");
    }
    size = {state_.image_width, state_.image_height};
    // With rarer samplings, libjpeg-turbo 2 leaves columns unwritten when it both crops and scales.
    most_reduction = std::max(state_.max_h_samp_factor, state_.max_v_samp_factor) <= 2 ? 8 : 1;
    for (jpeg_saved_marker_ptr each = state_.marker_list; each != nullptr; each = each->next) {
      const std::string_view marker(reinterpret_cast<const char*>(each->data), each->data_length);
      if (marker.starts_with(exif_prefix)) {
        turn = orientation_in(marker);
        break;
      }
    }
  }

  void decode(region part, std::size_t reduction, row_sink& out) override {
    const bool has_inks = state_.num_components == 4;
    state_.out_color_space = has_inks ? JCS_CMYK : JCS_EXT_RGBX;
    state_.scale_denom = static_cast<unsigned>(reduction);
    state_.scale_num = 1;
    library_.call([this] { jpeg_start_decompress(&state_); });
    library_.take_over_scan(scans_);
    const std::size_t left = crop_columns(part);
    library_.call([&] { jpeg_skip_scanlines(&state_, static_cast<JDIMENSION>(part.top)); });

    // libjpeg-turbo writes an aligned row past the cache, so each starts at its second pixel.
    const pixel_buffer strip({round_to_vectors(state_.output_width + 1), strip_rows});
    const pixel_rows decoded = strip.all().part({1, 0, state_.output_width, strip_rows});
    for (std::size_t done = 0; done < part.height; done += strip_rows) {
      const std::size_t count = std::min(strip_rows, part.height - done);
      read_rows(decoded.rows(0, count));
      const pixel_rows wanted = decoded.part({part.left - left, 0, part.width, count});
      if (has_inks) {
        inks_to_colours(wanted);
      }
      out.take(wanted);
    }
  }

 private:
  /// Gives the first column that is decoded. Colour is interpolated between its samples, so the
  /// part needs a margin to be as in the whole image.
  std::size_t crop_columns(region part) {
    const auto margin = static_cast<std::size_t>(state_.max_h_samp_factor - 1) * 4;
    auto left = static_cast<JDIMENSION>(part.left - std::min(part.left, margin));
    auto width = static_cast<JDIMENSION>(
        std::min<std::size_t>(part.left + part.width + margin, state_.output_width) - left);
    library_.call([&] { jpeg_crop_scanline(&state_, &left, &width); });
    return left;
  }

  void read_rows(pixel_rows rows) {
    std::array<JSAMPROW, strip_rows> starts{};
    for (std::size_t y = 0; y < rows.height; ++y) {
      starts[y] = reinterpret_cast<JSAMPROW>(rows.row(y));
    }
    for (std::size_t done = 0; done < rows.height;) {
      JDIMENSION count = 0;
      library_.call([&] {
        count = jpeg_read_scanlines(&state_, &starts[done],
                                    static_cast<JDIMENSION>(rows.height - done));
      });
      if (count == 0) {
        throw data_error("the JPEG is cut short");
      }
      done += count;
    }
  }

  jpeg_library library_;
  jpeg_decompress_struct& state_ = library_.state;
  std::string_view scans_;
};

}  // namespace

std::unique_ptr<image_file> open_jpeg(std::string_view bytes, pixel_values values) {
  return std::make_unique<jpeg_file>(bytes, values);
}

}  // namespace levada::detail::images
